"""Use the export menu, and open what it saves."""

from pathlib import Path

from playwright.sync_api import expect

ODD_LABELS = ["<b>bold</b> & co", '</script><a href="x">', "=1+1", "$x$ Łódź", "企鹅"]
CELL_TYPES = [
    *("B", "CD14+ monocyte", "CD8 T", "Dendritic", "FCGR3A+ monocyte", "Megakaryocyte"),
    *("Memory CD4 T", "NK", "Naive CD4 T", "Plasmacytoid dendritic cell"),
]


def open_menu(page, graph_id=None):
    """Open the menu of that graph, or of the page's first, and wait for its preview."""
    page.locator(f'[data-export="{graph_id}"]' if graph_id else "[data-export]").first.click()
    expect(page.locator(".export-preview")).to_have_attribute("aria-busy", "false")
    return page.get_by_role("dialog", name="Export")


def download(menu, button):
    """Press a button of the menu, and return the bytes of the file."""
    with menu.page.expect_download() as saved:
        menu.get_by_role("button", name=button, exact=True).click()
    return Path(saved.value.path()).read_bytes()


def boxes(page, svg, selector):
    """Where some elements of an SVG file lie, as dictionaries with the keys of a `DOMRect`."""
    return page.evaluate(
        """([source, selector]) => {
            const holder = document.body.appendChild(document.createElement("div"));
            holder.innerHTML = source;
            const found = [...holder.querySelectorAll(selector)]
                .map(element => element.getBoundingClientRect().toJSON());
            holder.remove();
            return found;
        }""",
        [svg.decode(), selector],
    )


def misplaced_labels(page, svg):
    """Texts of an SVG file that leave the paper or lie on one another."""
    return page.evaluate(
        """source => {
            const holder = document.body.appendChild(document.createElement("div"));
            holder.innerHTML = source;
            const paper = holder.firstChild.getBoundingClientRect();
            const texts = [...holder.querySelectorAll("text")].filter(text => text.textContent);
            const faults = [];
            for (const text of texts) {
                const box = text.getBoundingClientRect();
                if (box.left < paper.left - 1 || box.right > paper.right + 1
                    || box.top < paper.top - 1 || box.bottom > paper.bottom + 1)
                    faults.push(`cut off: ${text.textContent}`);
                // The middle of each letter, since a slanted label's box is mostly empty.
                for (const other of texts.filter(other => other !== text)) {
                    const into = DOMMatrix.fromMatrix(other.getScreenCTM())
                        .inverse().multiply(text.getScreenCTM());
                    const area = other.getBBox();
                    for (let letter = 0; letter < text.getNumberOfChars(); letter++) {
                        const { x, y, width, height } = text.getExtentOfChar(letter);
                        const at = into.transformPoint({ x: x + width / 2, y: y + height / 2 });
                        if (at.x > area.x && at.x < area.x + area.width
                            && at.y > area.y && at.y < area.y + area.height)
                            faults.push(`${text.textContent} on ${other.textContent}`);
                    }
                }
            }
            holder.remove();
            return [...new Set(faults)];
        }""",
        svg.decode(),
    )
