"""Semantic search with sentence-transformers, on texts of mixed lengths."""

import injector

import random
import tempfile

import torch
from sentence_transformers import SentenceTransformer
from transformers import BertConfig, BertModel, BertTokenizer

WORDS = [f"word{i}" for i in range(5000)]
TEXTS_PER_STEP = 64
CORPUS = 256

run = injector.Run("sentence_embedding")


def save_random_model(folder: str) -> None:
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    BertTokenizer(vocab={word: i for i, word in enumerate(vocabulary)}, model_max_length=256).save_pretrained(folder)
    config = BertConfig(vocab_size=len(vocabulary), hidden_size=768, num_hidden_layers=3, num_attention_heads=12)
    BertModel(config).save_pretrained(folder)


def random_texts(count: int) -> list[str]:
    lengths = [min(250, 3 + int(random.lognormvariate(3.2, 0.8))) for _ in range(count)]
    return [" ".join(random.choices(WORDS, k=length)) for length in lengths]


def main() -> None:
    random.seed(0)
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        save_random_model(folder)
        model = SentenceTransformer(folder)
    corpus = model.encode(random_texts(CORPUS), convert_to_tensor=True)
    requests = [random_texts(TEXTS_PER_STEP) for _ in range(run.steps)]

    matches = []
    for queries in requests:
        run.begin_step()
        embeddings = model.encode(queries, batch_size=32, convert_to_tensor=True)
        run.mid_step()
        matches += model.similarity(embeddings, corpus).argmax(dim=1).tolist()
        run.end_step()
    print(f"result: hash of the matches {hash(tuple(matches))}, of an embedding {hash(tuple(embeddings[0].tolist()))}")
    run.finish()


if __name__ == "__main__":
    main()
