"""Deep-IRT (Yeung, 2019): DKVMN, read out as an ability and a difficulty."""

from typing import cast

from torch import Tensor, nn

from passcast.methods.neural.dkvmn import DkvmnConfig, DkvmnNetwork
from passcast.methods.neural.histories import Vocabulary
from passcast.methods.neural.method import NeuralMethod


class DeepIrtNetwork(DkvmnNetwork):
    """P(pass) = sigmoid(3 ability - difficulty), with both in (-1, 1)."""

    def __init__(self, config: DkvmnConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        self.difficulty = nn.Linear(config.width, 1)

    def head(self, summary: Tensor, asked: Tensor) -> Tensor:
        return cast(Tensor, 3 * self.output(summary).tanh() - self.difficulty(asked).tanh())


class DeepIrt(NeuralMethod[DkvmnConfig]):
    config_class = DkvmnConfig
    network_class = DeepIrtNetwork
