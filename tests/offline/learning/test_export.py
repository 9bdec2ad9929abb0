import pytest
import torch

from maywant.models.core.errors import MaywantError
from maywant.offline.learning.export import export


class TracedWrongly(torch.nn.Module):
    def forward(self, hours, wide):
        # Tracing turns this length into a constant.
        return wide.sum(-1) + hours.sum() / len(hours[0].tolist())


def test_an_export_that_is_wrong_at_another_history_length_is_refused(tmp_path):
    example = {"hours": torch.rand(1, 5) + 1, "wide": torch.rand(1, 3, 2)}
    with pytest.raises(MaywantError, match="differs from PyTorch at 0 actions"):
        export(TracedWrongly(), example, tmp_path / "wrong.onnx")
