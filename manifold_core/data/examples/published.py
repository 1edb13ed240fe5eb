"""The real data sets of the LAND and LL-LVM papers."""

import calendar
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat

from manifold_core.data.examples.download import Progress, RemoteFile
from manifold_core.data.table import Column, Facts, Role, Table

MNIST_EXTRACT = Path(__file__).with_name("mnist.npz")
GPMAT = "SheffieldML/GPmat/4b5914a38ecbad9fb7a13a3392970bfc28c9d911/datasets/data"
MNIST_CREDIT = "MNIST, by LeCun, Cortes and Burges"
PER_DIGIT = 80

Cells = tuple[pd.DataFrame, dict[str, tuple[Role, np.ndarray]]]


@dataclass(frozen=True)
class Published:
    """A real data set. `read` gives its features, and its other columns with their roles."""

    read: Callable[[Path], Cells]
    file: Path | RemoteFile
    facts: Facts

    def table(self, progress: Progress | None) -> Table:
        path = self.file if isinstance(self.file, Path) else self.file.fetch(progress)
        features, others = self.read(path)
        metadata = pd.DataFrame({name: values for name, (_, values) in others.items()})
        columns = [Column(name, "feature") for name in features.columns] + [
            Column(name, role, numeric=pd.api.types.is_numeric_dtype(metadata[name]))
            for name, (role, _) in others.items()
        ]
        frame = pd.concat([features.astype(np.float64), metadata], axis=1)
        return Table(frame, tuple(columns), facts=self.facts)


def first_of_each_digit(digits: np.ndarray) -> np.ndarray:
    """The positions of the first 80 of each digit from 0 to 4."""
    return np.concatenate([np.flatnonzero(digits == digit)[:PER_DIGIT] for digit in range(5)])


def _pixels(images: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(images, columns=[f"pixel {n + 1}" for n in range(images.shape[1])])


def _digits(images: np.ndarray, digits: np.ndarray) -> Cells:
    rows = first_of_each_digit(digits)
    return _pixels(images[rows]), {"digit": ("label", digits[rows].astype(np.int64))}


def _mnist_ones(path: Path) -> Cells:
    with np.load(path) as extract:
        return _pixels(extract["images"][extract["digits"] == 1]), {}


def _mnist_digits(path: Path) -> Cells:
    with np.load(path) as extract:
        return _digits(extract["images"], extract["digits"])


def _frey_faces(path: Path) -> Cells:
    images = loadmat(path)["ff"].T
    return _pixels(images), {"frame": ("other", np.arange(1, len(images) + 1))}


def _usps(path: Path) -> Cells:
    arrays = loadmat(path)
    return _digits(arrays["ALL_DATA"], arrays["ALL_T"].ravel())


def _precipitation(path: Path) -> Cells:
    arrays = loadmat(path)
    months = [f"{month} (0.1 mm)" for month in calendar.month_abbr[1:]]
    latitude, longitude, elevation = arrays["laloel"][:, ::2]
    return pd.DataFrame(arrays["Y"].T[::2], columns=months), {
        "longitude": ("other", longitude),
        "latitude": ("other", latitude),
        "elevation": ("other", elevation),
    }


def _sleep(path: Path) -> Cells:
    night = slice(961, 1802)
    with np.load(path) as arrays:
        logarithms, scores = arrays["X"][night, :5].astype(np.float64), arrays["y"][night]
    # The file holds ln(density + 1e-10) in V²/Hz; this gives log10 of the density in µV²/Hz.
    powers = np.log10((np.exp(logarithms) - 1e-10) * 1e12)
    stages = np.array(["awake", "non-REM", "non-REM", "non-REM", "REM"])[scores]
    names = [f"band {band} (log₁₀ µV²/Hz)" for band in range(1, 6)]
    return pd.DataFrame(powers, columns=names), {"stage": ("label", stages)}


def _facts(
    title: str,
    description: str,
    credit: str,
    k: int,
    image_shape: tuple[int, int] | None = None,
    truth: tuple[str, ...] = (),
) -> Facts:
    preparation: dict = {"method": "pca", "scaling": "common"}
    return Facts(title, description, credit, image_shape, truth, preparation, k)


PUBLISHED = {
    "mnist_1": Published(
        _mnist_ones,
        MNIST_EXTRACT,
        _facts(
            "MNIST digit 1",
            "500 handwritten ones, whose slant traces a curve.",
            MNIST_CREDIT,
            k=2,
            image_shape=(28, 28),
        ),
    ),
    "mnist_0_to_4": Published(
        _mnist_digits,
        MNIST_EXTRACT,
        _facts(
            "MNIST 0 to 4",
            "80 images each of five handwritten digits.",
            MNIST_CREDIT,
            k=5,
            image_shape=(28, 28),
        ),
    ),
    "frey_faces": Published(
        _frey_faces,
        RemoteFile(
            f"{GPMAT}/frey_rawface.mat",
            1_100_584,
            "265a83a23adb081755cd3de375509828e690324d1d60f076b8ecebc840d59c64",
        ),
        _facts(
            "Frey faces",
            "1,965 video frames of one face, as pose and mood change.",
            "Brendan Frey, by way of Sam Roweis",
            k=2,
            image_shape=(28, 20),
        ),
    ),
    "usps": Published(
        _usps,
        RemoteFile(
            f"{GPMAT}/usps_test.mat",
            4_112_600,
            "a3d4cde827d570bef36920ffa45aaddb4b46afed5105f4e0fb8b596936bc0984",
        ),
        _facts(
            "USPS digits",
            "80 each of 0 to 4 from envelopes; not the paper’s own 400.",
            "USPS digits, CEDAR",
            k=5,
            image_shape=(16, 16),
        ),
    ),
    "us_precipitation": Published(
        _precipitation,
        RemoteFile(
            "mijungi/lllvm/a08fd9a965d6f869c0d4f97e3c03e76ef9cf0dab"
            "/code/data/ushcn_v2.5/prcp_10y_t14.mat",
            410_446,
            "033f2de290fbc35e8e3db71950f032c53227503bd116f9a65fd1bcc1e814da21",
        ),
        _facts(
            "US precipitation",
            "Monthly means at 609 weather stations, 2005 to 2014.",
            "NOAA, USHCN v2.5",
            k=1,
            truth=("longitude", "latitude"),
        ),
    ),
    "sleep_eeg": Published(
        _sleep,
        RemoteFile(
            "matteo-omizzolo/sleep-EDF/a30daa3f95dce819b363077403753f740020a486"
            "/data/processed/sleep_edf_subjects/SC4001E0.npz",
            1_413_396,
            "310d9a2d4180cbf2460df4558be86c914d87c6fa334d0893d0920d9deda471a6",
        ),
        _facts(
            "Sleep EEG",
            "A night in three stages, as five bands’ power density; not the paper’s own features.",
            "PhysioNet Sleep-EDF (Kemp et al.), stages scored by its authors",
            k=3,
        ),
    ),
}
