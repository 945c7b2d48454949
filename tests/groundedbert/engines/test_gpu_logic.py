"""What a CPU can show of the GPU's code."""

import numpy as np
import pytest
import torch

from groundedbert.engines.cuda_graphs import CudaGraphs
from groundedbert.engines.torch_engine import TorchEngine
from groundedbert.kinds.classifier.networks import definition_of
from groundedbert.kinds.matcher.networks import caption_encoder
from groundedbert.text.tokenizer import Tokens
from tests import tiny


@pytest.fixture
def model(architecture, encoder_folder):
    return tiny.grounded_model(encoder_folder(architecture)).freeze()


def batch_of(model, *lengths):
    return model.tokenizer.pad([Tokens(list(range(n, 2 * n)), [0] * n) for n in lengths])


def recorder(encoder):
    """Stands in for CUDA's: a replay runs the network as it was recorded, without skipping the padding."""

    def record(run):
        def replay():
            encoder.skip_padding = False
            outputs = run()
            encoder.skip_padding = True
            return outputs

        return replay

    return record


def graphs_of(model, record):
    return CudaGraphs(definition_of(model).module, model.tokenizer.max_length, record)


def logits(model, batch, graphs=None):
    return TorchEngine(definition_of(model), graphs)(batch._asdict())["logit_parts"]


def test_batches_padded_to_a_recorded_shape_keep_their_logits(model):
    graphs = graphs_of(model, recorder(model.encoder))
    for lengths, is_recorded in {(40, 5, 9): True, (7,): True, (70,): False, (5,) * 17: False}.items():
        batch = batch_of(model, *lengths)
        np.testing.assert_allclose(logits(model, batch, graphs), logits(model, batch), atol=1e-4)
        with torch.inference_mode():
            assert (graphs.replay(batch) is not None) == is_recorded


def test_the_matchers_text_encoder_can_be_recorded_too(model, tmp_path):
    model.save_pretrained(tmp_path / "saved")
    definition, batch = caption_encoder(tmp_path / "saved", 4, True), batch_of(model, 7)
    graphs = CudaGraphs(definition.module, tiny.MAX_LENGTH, recorder(definition.module.encoder))
    with torch.inference_mode():
        (states,) = graphs.replay(batch)
    np.testing.assert_allclose(states[:, :7], TorchEngine(definition)(batch._asdict())["states"], atol=1e-4)


def test_the_recorded_pass_reads_no_value_back_from_the_device(model):
    model.encoder.skip_padding = False
    inputs = torch.ones(3, 4, 32, dtype=torch.long, device="meta")  # Tensors with a shape and no values.
    assert model.to("meta").logit_parts(*inputs).shape == (4, 2, 3)


def test_graphs_that_replay_wrongly_are_not_used(model):
    graphs = graphs_of(model, record=lambda run: lambda: (torch.full((1, 2, 3), 9.0),))
    assert graphs.replay(batch_of(model, 5)) is None


def test_a_batch_that_runs_out_of_memory_is_split(model):
    batch = [Tokens(list(range(n, 2 * n)), [0] * n) for n in range(5, 10)]
    expected = model.predictor().logits(batch)

    def limit(_, inputs):
        if len(inputs[0]) > room:
            raise torch.OutOfMemoryError

    model.encoder.register_forward_pre_hook(limit)
    room = 2
    np.testing.assert_allclose(model.predictor().logits(batch), expected, atol=1e-5)
    room = 0
    with pytest.raises(torch.OutOfMemoryError):
        model.predictor().logits(batch)
