"""The app where scripts are text/plain, the temporary folder is full and OpenMP has threads."""

import errno
import mimetypes
import os
import tempfile

import app


def temporary_file(*arguments, make=tempfile.TemporaryFile, **options):
    if "dir" not in options:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    return make(*arguments, **options)


def native_threads():
    from threadpoolctl import threadpool_info

    from manifold_core.threads import map_on_cores

    def counts(_):
        return {pool["num_threads"] for pool in threadpool_info()}

    return sorted(counts(None).union(*map_on_cores(counts, range(2))))


def create_app(*arguments, create=app.create_app):
    dash = create(*arguments)
    dash.server.route("/native-threads")(native_threads)
    return dash


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "4"
    mimetypes.add_type("text/plain", ".js")
    tempfile.TemporaryFile = temporary_file
    app.create_app = create_app
    app.main()
