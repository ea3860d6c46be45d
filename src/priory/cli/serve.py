from pathlib import Path
from typing import Annotated

from typer import Option

from priory.cli.options import Encoder, ModelFile


def serve(
    model_path: ModelFile,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. 0.0.0.0 lets in other machines.")
    ] = "127.0.0.1",
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="The port; 0 takes a free one.")
    ] = 8000,
    max_body: Annotated[
        float, Option(min=0.001, max=2000, metavar="MB", help="Refuse larger requests.")
    ] = 10,
    encoder: Encoder = None,
) -> None:
    """Answer over HTTP with predictions, confidence and explanations.

    POST a row as a JSON object, or a list of them, to /predict or /explain. /openapi.json describes
    the columns, and /health answers once the model is ready. Stop it with Ctrl-C.

    \b
    priory serve topics.priory --port 8000
    curl localhost:8000/predict -d '{"text": "Where is my parcel?"}'
    """
    import gc

    from priory.app import server
    from priory.app.serve import application
    from priory.model.storage.files import load
    from priory.report import terminal

    model, name = load(model_path, encoder), Path(model_path).name
    with server.listen(host, port) as listener:  # before the slow part, in case the port is taken
        app = application(model, terminal.visible(name), round(max_body * 1e6))
        gc.freeze()  # or each full collection would visit all of numba, while requests wait
        where = (server.address_of(listener), "bold")
        ready = "Serving ", terminal.visible(name), " at ", where, ". Stop with Ctrl-C."
        server.run(app, listener, lambda: terminal.out.say(*ready))
