"""The app with one more page, whose jobs run the tasks that tests control."""

import os

import app


def add_page():
    from dash import Output, html

    from pages.common.controls import control
    from pages.common.jobs import Job
    from pages.common.layout import workspace
    from pages.common.live import Live
    from pages.common.registry import register_page
    from pages.common.settings import Integer
    from tests.backend.tasks import steps

    folder = os.environ["MANIFOLD_EXPLORER_HOME"]
    number = Integer("trial", "Trial", default=0, limits=(0, 100))
    other = Integer("unrelated", "Unrelated", default=0, limits=(0, 100))

    def add(name, **options):
        job = Job(
            name, lambda view: steps.call(folder, f"{name}{view[number]}"), label="Fit", **options
        )
        live = Live(name, number)

        @register_page(f"/{name}", name, order=100)
        def layout(view):
            controls = [control(number, view), control(other, view)]
            stage = [job.strip(), live.region(view, html.P(id=f"{name}-steps"))]
            return workspace(name, "", controls, stage)

        @live.callback(Output(f"{name}-steps", "children"), job.tick)
        def draw(view, _tick):
            return f"{len(job.result(view) or job.partial(view) or [])} of 2"

    add("automatic")
    add("manual", button="Start the fit")


if __name__ == "__main__":
    add_page()
    app.main()
