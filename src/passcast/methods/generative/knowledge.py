"""The student model: an LSTM over past steps, as in DKT."""

from torch import Tensor, nn
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from passcast.methods.generative.examples import Examples, tensor


class Knowledge(nn.Module):
    """h_t = LSTM(h_{t-1}, x_t). A student without history has the state zero."""

    def __init__(self, inputs: int, width: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.lstm = nn.LSTM(inputs, width, batch_first=True)

    def forward(self, steps: Tensor, examples: Examples) -> Tensor:
        """From a vector for each row of `past`, a state for each row of `asked`."""
        asked, spans = examples.asked, examples.spans
        histories = list(self.dropout(steps).split(spans["length"].to_list()))
        # One step more, since an LSTM refuses an empty sequence. No example reads its state.
        states, _ = self.lstm(pad(pad_sequence(histories, batch_first=True), (0, 0, 0, 1)))
        states = pad(states.float(), (0, 0, 1, 0))  # [students, steps seen, width]
        student = asked["student"].replace_strict(spans["student"], range(spans.height))
        return states[tensor(student, steps), tensor(asked["length"], steps)]
