import numpy as np
import pytest
import torch
from scipy.optimize import linprog
from torch.nn import functional

from groundedbert.checkpoints.config import CrossModalConfig
from groundedbert.modeling.alignment import transport_plan, word_scores
from groundedbert.modeling.captions_and_regions import Captions, Regions
from groundedbert.modeling.cross_modal import CrossModal


@pytest.fixture
def streams():
    """20 captions of several lengths, and 19 photos with several numbers of regions."""
    torch.manual_seed(0)
    lengths, present = torch.randint(3, 9, (20,)), torch.arange(6) < torch.randint(2, 7, (19, 1))
    features = functional.normalize(torch.randn(19, 6, 16), dim=-1)
    captions = Captions(functional.normalize(torch.randn(int(lengths.sum()), 16), dim=-1), lengths)
    return captions, Regions(features, torch.rand(19, 6, 4) * present[..., None], features[..., :0])


def alone(captions, photos, caption, photo):
    own = captions.vectors[captions.owners == caption]
    return Captions(own, torch.tensor([len(own)])), photos[photo : photo + 1].trimmed()


@pytest.mark.parametrize("alignment", ["whole", "best", "transport"])
def test_a_pairs_score_does_not_depend_on_the_batch(streams, alignment):
    def scores(captions, photos):
        return captions.mean(word_scores(alignment, captions, photos))

    together = scores(*streams)
    for pair in enumerate(range(19)):
        assert together[pair].item() == pytest.approx(scores(*alone(*streams, *pair)).item(), abs=1e-4)


def test_a_word_scores_its_best_region():
    photos = Regions(torch.eye(3)[None, :2], torch.ones(1, 2, 4), torch.ones(1, 2, 0))
    words = Captions(torch.tensor([[0.0, 1, 0], [0.6, 0, 0.8], [0, 0, 1]]), torch.tensor([3]))
    assert word_scores("best", words, photos)[:, 0].tolist() == pytest.approx([1, 0.6, 0])


def test_the_transport_plan_tends_to_the_linear_programs(streams):
    words, photo = alone(*streams, 0, 0)
    cosines = (words.vectors @ photo.features[0].T).double()
    plan = transport_plan(cosines[:, None], words, photo.present, entropy=0.005, iterations=3000)[:, 0]
    rows, columns = cosines.shape
    limits = np.vstack([np.kron(np.eye(rows), np.ones(columns)), np.kron(np.ones(rows), np.eye(columns))])
    best = linprog(
        -cosines.flatten().numpy(), limits, [1 / rows] * rows + [1 / columns] * columns, [[1] * rows * columns], [0.8]
    )
    assert (limits @ plan.flatten().numpy() <= np.array([1 / rows] * rows + [1 / columns] * columns) + 1e-3).all()
    assert (plan.sum().item(), (plan * cosines).sum().item()) == pytest.approx((0.8, -best.fun), abs=0.005)


@pytest.mark.parametrize("guided", [True, False])
@torch.no_grad()
def test_scoring_every_pair_at_once_equals_scoring_each_alone(streams, guided):
    model = CrossModal(CrossModalConfig(text_width=16, photo_width=24), 16, guided).eval()
    together = model.score_every_pair(*streams)
    for pair in enumerate(reversed(range(19))):
        caption, photo = alone(*streams, *pair)
        assert together[pair].item() == pytest.approx(model(*caption.padded(), photo).match.item(), abs=1e-5)
