"""A small English-German world, and a tiny encoder that knows which of its words translate each other."""

from random import Random

import torch
from transformers import BertConfig, BertModel, BertTokenizer

_PAIRS = (
    "house:Haus garden:Garten river:Fluss mountain:Berg bread:Brot water:Wasser window:Fenster table:Tisch "
    "chair:Stuhl horse:Pferd bird:Vogel flower:Blume street:Straße church:Kirche school:Schule "
    "teacher:Lehrer child:Kind night:Nacht snow:Schnee forest:Wald ship:Schiff bridge:Brücke letter:Brief "
    "money:Geld kitchen:Küche apple:Apfel cheese:Käse village:Dorf island:Insel picture:Bild"
)
NOUNS = dict(pair.split(":") for pair in _PAIRS.split())
LEXICON = NOUNS | {"We": "Wir", "see": "sehen", "and": "und"}


def bilingual_encoder(folder, seed=0):
    """Save a random BERT in which a word and its translation have nearly the same embedding."""
    torch.manual_seed(seed)
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", ",", "##s", *LEXICON, *LEXICON.values()]
    sizes = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2, "intermediate_size": 32}
    bert = BertModel(BertConfig(vocab_size=len(pieces), max_position_embeddings=64, **sizes))
    with torch.no_grad():
        table = bert.embeddings.word_embeddings.weight.normal_(0, 0.1)
        table[-len(LEXICON) :] = table[-2 * len(LEXICON) : -len(LEXICON)] + 0.02 * torch.randn(
            len(LEXICON), 32
        )
    bert.save_pretrained(folder)
    BertTokenizer(vocab={piece: n for n, piece in enumerate(pieces)}, do_lower_case=False).save_pretrained(
        folder
    )
    return folder


def sentence(nouns, german=False):
    words = ["We", "see", *" , ".join(nouns[:-1]).split(), "and", nouns[-1], "."]
    return " ".join(LEXICON.get(word, word) if german else word for word in words)


def labelled(count, seed):
    """Records of which half have one wrong noun, with a rating, a post-edit, and tags for both sides."""
    rng, records = Random(seed), []
    for number in range(count):
        other, *nouns = rng.sample(list(NOUNS), rng.randint(4, 7))
        wrong = rng.choice(nouns) if number % 2 else None
        source = sentence(nouns)
        tags = " ".join("BAD" if word == wrong else "OK" for word in source.split())
        hypothesis = {
            "text": sentence([other if noun == wrong else noun for noun in nouns], german=True),
            "rating": rng.gauss(40 if wrong else 90, 5),
            "tags": tags,
            "source_tags": tags,
        }
        records.append(
            {"source": source, "hypotheses": [hypothesis], "references": [sentence(nouns, german=True)]}
        )
    return records


def encoder_settings(encoder):
    """Those of a quick run of model=encoder on `labelled` records, at every level."""
    return [
        "model=encoder",
        f"model.encoder={encoder}",
        "model.hidden=16",
        "model.depth=1",
        "model.learning_rate=0.01",
        "model.batch_pieces=600",
        "model.planted_sentences=60",
        *LABELS,
    ]


LABELS = [
    "level=all",
    "correctness/sentence=human",
    "correctness.sentence.threshold=70",
    "correctness/word=tags",
    "correctness/source_word=source_tags",
]
