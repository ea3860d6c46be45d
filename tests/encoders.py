"""Sentence encoders that need no download: one as an object, and one as a folder of files."""

import json
from collections import Counter
from zlib import crc32

import numpy as np

SYNONYMS = {
    "billing": ["billing", "invoice", "charged", "payment", "fee", "overpaid"],
    "delivery": ["delivery", "parcel", "courier", "late", "shipped", "tracking"],
    "returns": ["returns", "exchange", "broken", "refund", "faulty", "swap"],
}
FILLERS = ["my", "the", "please", "help", "today", "order", "why", "again", "hello", "thanks"]
TOPIC_OF = {word: topic for topic, words in SYNONYMS.items() for word in words}


def _noise(word):
    return np.random.default_rng(crc32(word.encode())).normal(size=16)


def word_vector(word):
    return _noise(word) + (2 * _noise(f"topic {TOPIC_OF[word]}") if word in TOPIC_OF else 0)


class Thesaurus:
    """It knows which words mean the same, and counts the texts that it is given."""

    def __init__(self):
        self.seen = Counter()

    def __repr__(self):
        return "Thesaurus()"

    def encode(self, texts):
        self.seen.update(texts)
        return [np.sum([word_vector(word) for word in text.split()[:50]], axis=0) for text in texts]


def tickets(n_rows=300, seed=0, n_topical=2, shares=None):
    rng = np.random.default_rng(seed)
    y = rng.choice(list(SYNONYMS), n_rows, p=shares)
    words = ([*rng.choice(SYNONYMS[k], n_topical), *rng.choice(FILLERS, 4)] for k in y)
    return [" ".join(rng.permutation(some)) for some in words], y


def write_folder(folder, pooling="mean_tokens", scale=1.0):
    """The thesaurus as a network that looks each token up, behind a token for the start."""
    import onnx

    words = ["[CLS]", "[UNK]", *TOPIC_OF, *FILLERS]
    table = scale * np.array([word_vector(word) for word in words], np.float32)
    ids = onnx.helper.make_tensor_value_info("input_ids", onnx.TensorProto.INT64, ["b", "t"])
    out = onnx.helper.make_tensor_value_info("tokens", onnx.TensorProto.FLOAT, ["b", "t", 16])
    node = onnx.helper.make_node("Gather", ["table", "input_ids"], ["tokens"])
    weights = [onnx.numpy_helper.from_array(table, "table")]
    graph = onnx.helper.make_graph([node], "thesaurus", [ids], [out], weights)
    versions = {"ir_version": 8, "opset_imports": [onnx.helper.make_opsetid("", 17)]}
    for part in ("onnx", "1_Pooling"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    onnx.save(onnx.helper.make_model(graph, **versions), folder / "onnx/model.onnx")
    start, text = {"SpecialToken": {"id": "[CLS]", "type_id": 0}}, {"id": "A", "type_id": 0}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "post_processor": {
            "type": "TemplateProcessing",
            "single": [start, {"Sequence": text}],
            "pair": [start, {"Sequence": text}, {"Sequence": text | {"id": "B"}}],
            "special_tokens": {"[CLS]": {"id": "[CLS]", "ids": [0], "tokens": ["[CLS]"]}},
        },
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {word: at for at, word in enumerate(words)},
        },
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "1_Pooling/config.json").write_text(json.dumps({f"pooling_mode_{pooling}": True}))
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 12}')
    return folder
