"""An example network. It needs no registration, only to be imported before a model that has it is loaded."""

from torch import Tensor, nn


class Window(nn.Module):
    """Judges each word by its features and by those of its two neighbours."""

    def __init__(self, inputs: int, hidden: int = 16) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv1d(inputs, hidden, 3, padding=1), nn.ReLU(), nn.Conv1d(hidden, 1, 1)
        )

    def forward(self, features: Tensor, mask: Tensor) -> Tensor:
        features = features * mask.unsqueeze(2)  # [sentences, length, inputs], with zeros for padding
        return self.layers(features.transpose(1, 2)).squeeze(1)  # logits, [sentences, length]
