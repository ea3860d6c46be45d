from typing import Annotated

from typer import Option

from priory.cli.options import File, FileOptions, Label, TrainingOptions, grouped

Output = Annotated[
    str | None,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        help="The whole file with your labels.  [default: FILE-labeled]",
    ),
]
Port = Annotated[
    int,
    Option(min=0, max=65535, metavar="N", show_default=False, help="[default: any free port]"),
]
Browser = Annotated[bool, Option("--browser/--no-browser", help="Whether to open the page.")]

_SWITCH_INTERVAL = 0.0005  # seconds that a request waits for a refit to let it run, each time


@grouped
def label(
    path: File,
    label: Label = None,
    output: Output = None,
    port: Port = 0,
    browser: Browser = True,
    *,
    training: TrainingOptions,
    reading: FileOptions,
) -> None:
    """Label rows in your browser, while the model learns.

    The page suggests rows, tells when there are enough labels, and fills the rest. Each answer is
    saved at once, and the same command goes on where you stopped. The label column may be new.

    \b
    priory label tickets.csv --label topic
    priory label tickets.csv --label topic --classes billing,delivery,returns
    priory label articles.csv --label tags --tags ,
    """
    import secrets
    import sys

    from priory.app import server
    from priory.app.label import application
    from priory.cli import labeling
    from priory.cli.label_finish import Finish
    from priory.report.terminal import out, visible

    with server.listen(port=port) as listener:
        file, column = labeling.open_to_label(path, label, training, reading)
        output = labeling.copy_name(file, output)
        with labeling.session_of(file, column, output, training) as session:
            token = secrets.token_urlsafe(16)
            address = f"{server.address_of(listener)}/{token}/"

            def announce() -> None:
                out.say(f"Labeling {visible(file.title)} at")
                print(f"\n    {address}\n", flush=True)  # unbroken, however narrow the terminal
                out.say(f"Your labels go to {visible(output)}. Ctrl-C stops.", style="dim")
                if browser:
                    _open_in_browser(address)

            sys.setswitchinterval(_SWITCH_INTERVAL)
            app = application(session, Finish(session, training, reading), token)
            server.run(app, listener, announce)


def _open_in_browser(address: str) -> None:
    """Not without a display, where a text browser would take over the terminal."""
    import os
    import sys
    import threading
    import webbrowser

    if sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys():
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
