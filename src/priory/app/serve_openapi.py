"""The OpenAPI 3.1 description of a served model, made from its columns and classes."""

from typing import Any

from priory.app.serve_answers import Answerer
from priory.app.serve_rows import RowReader
from priory.data.schema import Holds, Kind
from priory.io.files.model_columns import wants_of

Json = dict[str, Any]

_TYPES = {
    Holds.BOOLEANS: "boolean",
    Holds.VECTORS: "array",
    **dict.fromkeys((Holds.STRINGS, Holds.DATES, Holds.TIMES), "string"),
}
_MOST_EXAMPLES = 50
_SHARE = {"type": "number", "minimum": 0, "maximum": 1}


def openapi(reader: RowReader, answerer: Answerer, title: str, most_rows: int) -> Json:
    def operation(name: str, summary: str, answer: str) -> Json:
        def one_or_many(schema: str) -> Json:
            batch = {"type": "array", "items": _reference(schema), "maxItems": most_rows}
            return _content({"oneOf": [_reference(schema), batch]})

        error = _content(_reference("Error"))
        return {
            "operationId": name,
            "summary": summary,
            "requestBody": {"required": True, **one_or_many("Row")},
            "responses": {
                "200": {"description": "One answer, or a list in order.", **one_or_many(answer)},
                "400": {"description": "Bad input. The message names the field.", **error},
                "413": {"description": "Too many bytes or rows.", **error},
            },
        }

    healthy = {"description": "It is.", **_content(_object(status={"const": "ok"}))}
    health = {"operationId": "health", "summary": "Whether the model is ready."}
    paths: Json = {
        "/predict": {"post": operation("predict", "Predict one row, or a list.", "Answer")},
        "/health": {"get": {**health, "responses": {"200": healthy}}},
    }
    schemas = {"Row": _row(reader, answerer), "Error": _object(error={"type": "string"})}
    if answerer.model.kind == "regression":
        schemas["Answer"] = _object(prediction={"type": "number"})
    else:
        schemas |= _answers(answerer)
        focus = {"name": answerer.focus, "in": "query", "schema": {"enum": answerer.names}}
        explain = operation("explain", "Predict, and give the evidence.", "Explanation")
        paths["/explain"] = {"post": {**explain, "parameters": [focus]}}
    info = {"title": title, "version": "1"}
    return {"openapi": "3.1.0", "info": info, "paths": paths, "components": {"schemas": schemas}}


def _row(reader: RowReader, answerer: Answerer) -> Json:
    schema = reader.schema
    if schema.sparse:
        return {
            "type": "object",
            "description": f"Of x0 to x{len(schema) - 1}, those that are not 0.",
            "propertyNames": {"pattern": "^x?[0-9]+$"},
            "additionalProperties": {"type": ["number", "null"]},
        }
    fields, wants = {}, wants_of(schema, answerer.model.scorers)
    for column, name, holds in schema.used:
        kind = Kind(schema.kinds[column]).name.capitalize()
        field: Json = {
            "type": [_TYPES.get(Holds(holds), "number"), "null"],
            "description": f"{kind}: {reader.wanted(column)}, or null if blank.",
        }
        if holds == Holds.BOOLEANS and column in schema.notations:  # training had yes and no
            field["type"] = ["boolean", "string", "null"]
        if holds == Holds.VECTORS:
            field["items"] = {"type": "number"}
        if holds == Holds.STRINGS and (levels := wants[name].levels) is not None and len(levels):
            field["examples"] = levels.head(_MOST_EXAMPLES).to_list()  # others are allowed too
        fields[name] = field
    return {"type": "object", "properties": fields, "required": list(fields)}


def _answers(answerer: Answerer) -> Json:
    label = {"enum": answerer.classes}
    answer: Json = {
        "prediction": label,
        "confidence": {**_SHARE, "description": "The chance that the prediction is right."},
        "novelty": {**_SHARE, "description": "The chance that the row is of no known class."},
        "probabilities": {"type": "object", "properties": dict.fromkeys(answerer.names, _SHARE)},
    }
    term = _object(
        term={"type": "string"},
        value={"type": ["string", "number", "null"]},
        bits={"type": "number", "description": "For the prediction, and against its rival."},
    )
    terms, rival = {"type": "array", "items": term}, {"against": label}
    if answerer.model.tagging is not None:
        del answer["novelty"], rival["against"]
        answer["prediction"], term["properties"]["tag"] = {"type": "array", "items": label}, label
    return {
        "Answer": _object(**answer),
        "Explanation": _object(**answer, **rival, explanation=terms),
    }


def _object(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _reference(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _content(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}
