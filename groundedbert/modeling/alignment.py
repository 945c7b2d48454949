"""How well each word fits each photo, once both are unit vectors in one space."""

import torch
from torch import Tensor

from groundedbert.checkpoints.config import Alignment
from groundedbert.modeling.captions_and_regions import Captions, Regions

_MASS = 0.8
"""The share of a caption that must find a place in the photo. The rest, such as "the", may stay unmatched."""
_ENTROPY = 0.05
_ITERATIONS = 3


def word_scores(alignment: Alignment, words: Captions, photos: Regions) -> Tensor:
    """Each word's score against each photo: [words, photos]. A caption's score is the mean of its words' scores."""
    if alignment == "whole":
        return (words.vectors @ photos.features[:, 0].T).float()
    present = photos.present
    cosines = (words.vectors @ photos.features.flatten(0, 1).T).unflatten(1, present.shape)
    if not present.all():
        cosines = cosines.masked_fill(~present, -2.0)
    if alignment == "best":
        return cosines.max(dim=-1).values.float()
    plan = transport_plan(cosines.float(), words, present)
    return (plan * cosines).sum(dim=-1) * words.lengths[words.owners, None] / _MASS


@torch.no_grad()
def transport_plan(
    cosines: Tensor, words: Captions, present: Tensor, entropy: float = _ENTROPY, iterations: int = _ITERATIONS
) -> Tensor:
    """Entropic partial optimal transport (Benamou et al., 2015) for every caption and photo: [words, photos, regions].

    Each word can send, and each region take, at most an equal share. Each iteration rescales the plan three times: to
    meet the words' limit, the regions' limit and the total. No gradient flows through the plan, because at the optimum
    a small change of the plan does not change the score.
    """
    owners = words.owners
    can_send, can_take = 1 / words.lengths[owners, None], 1 / present.sum(dim=-1, keepdim=True)
    kernel = (cosines / entropy).exp_()
    offered = kernel.sum(dim=-1)
    total = _MASS / words.sum(offered)
    for _ in range(iterations):
        sends = torch.minimum(total[owners], can_send / offered)
        arrives = words.sum(kernel * sends[..., None])
        takes = (can_take / arrives).clamp_(max=1)
        limited = kernel * takes[owners]
        offered = limited.sum(dim=-1)
        missing = _MASS / (arrives * takes).sum(dim=-1)
        total = total * missing
    return limited.mul_((sends * missing[owners])[..., None])
