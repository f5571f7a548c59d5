"""Tiny random encoders of each kind, for tests and for measuring memory. They never yield a result."""

import string
from pathlib import Path


def write_encoder(kind: str, folder: Path, seed: int = 0) -> Path:
    """Each has two layers, and gives 16 features."""
    import torch
    import transformers as library

    size = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    if kind == "image":
        config = library.AutoConfig.for_model("vit", image_size=16, patch_size=8, **size)
        processor = library.ViTImageProcessorPil(size={"height": 16, "width": 16})
    elif kind == "audio":
        front = {"conv_dim": (8, 8), "conv_stride": (20, 20), "conv_kernel": (20, 20)}
        config = library.AutoConfig.for_model("wav2vec2", num_conv_pos_embeddings=4, **front, **size)
        processor = library.Wav2Vec2FeatureExtractor()
    else:
        letters = string.ascii_lowercase + string.digits
        tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{each}" for each in letters)]
        config = library.AutoConfig.for_model("bert", vocab_size=len(tokens), **size)
        processor = library.BertTokenizer({token: number for number, token in enumerate(tokens)})
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        library.AutoModel.from_config(config).save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder
