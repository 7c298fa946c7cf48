"""The order in which sort leaves equal values, which came from a quicksort that is simple enough to run again."""

from bc_suite.changes.change import CallChange, Sample, since
from bc_suite.changes.known.tie_order import index_is_used
from bc_suite.changes.site import Hit, Odds, Site
from bc_suite.changes.spelling import route
from bc_suite.script import types
from bc_suite.script.contents import Contents


def spot(site: Site) -> Hit | None:
    # The same name sorts a list in place.
    if site.type(0) != types.TENSOR or Contents.TIES not in site.contents(0):
        return None
    if site.name == "sort" and not site.argument(None, "indices") and not index_is_used(site):
        return None
    chance = site.odds_of_whole(0) if site.may_be_whole(0) else Odds.REMOTE
    return Hit(route(f"H.quick_{site.name}", outs=("values", "indices")), chance)


CHANGE = CallChange(
    id="sort-ties",
    effect="silent",
    operators=since("1.7", "sort argsort"),
    explanation="sort and argsort leave equal values in another order. The repair is slow on long rows of them.",
    spot=spot,
    example=Sample("torch.argsort(x, 0, False)", "H.quick_argsort(x, 0, False)", "1.6"),
    cases=("break-sort-ties",),
    # Runs of more than ten were split around a median of three. An insertion sort, which is stable, did the rest.
    helpers="""
    def exchange(order: List[int], first: int, second: int) -> None:
      kept = order[first]
      order[first] = order[second]
      order[second] = kept
    def put_in_order(ranks: List[int], order: List[int], lesser: int, greater: int) -> None:
      if ranks[order[lesser]] > ranks[order[greater]]:
        H.exchange(order, lesser, greater)
    def partition(ranks: List[int], order: List[int], start: int, end: int) -> Tuple[int, int]:
      H.exchange(order, (start + end) // 2, start + 1)
      H.put_in_order(ranks, order, start + 1, end)
      H.put_in_order(ranks, order, start, end)
      H.put_in_order(ranks, order, start + 1, start)
      pivot = ranks[order[start]]
      up, down = start + 1, end
      while up <= down:
        up, down = up + 1, down - 1
        while ranks[order[up]] < pivot:
          up += 1
        while ranks[order[down]] > pivot:
          down -= 1
        if up <= down:
          H.exchange(order, up, down)
      H.exchange(order, start, down)
      return (down - 1, up)
    def nearly_sorted(ranks: List[int]) -> List[int]:
      order = [place for place in range(len(ranks))]
      runs = annotate(List[Tuple[int, int]], [])
      if len(ranks) > 11:
        runs.append((0, len(ranks) - 1))
      while len(runs) > 0:
        start, end = runs.pop()
        left_end, right_start = H.partition(ranks, order, start, end)
        if left_end - start >= 10:
          runs.append((start, left_end))
        if end - right_start >= 10:
          runs.append((right_start, end))
      return order
    def quick_sort(x: Tensor, dim: int=-1, descending: bool=False) -> Tuple[Tensor, Tensor]:
      values, indices = torch.sort(x, dim, descending)
      if x.dim() == 0 or x.numel() == 0 or x.is_cuda:
        return (values, indices)
      rows = (values.int_repr() if x.is_quantized else values).movedim(dim, -1).reshape([-1, x.size(dim)])
      before, after = rows[:, :-1], rows[:, 1:]
      rises = (before != after) & ~(before.isnan() & after.isnan())
      if bool(rises.all()):
        return (values, indices)
      places = indices.movedim(dim, -1).reshape(rows.size()).clone()
      ranks = torch.zeros_like(places).scatter(1, places[:, 1:], rises.cumsum(1))
      for row in annotate(List[int], (~rises.all(1)).nonzero().flatten().tolist()):
        order = torch.tensor(H.nearly_sorted(annotate(List[int], ranks[row].tolist())), dtype=4, device=x.device)
        places[row] = order[torch.sort(ranks[row][order], stable=True)[1]]
      restored = torch.empty_like(indices).copy_(places.view(x.movedim(dim, -1).size()).movedim(-1, dim))
      return (values if x.is_quantized else torch.empty_like(values).copy_(x.gather(dim, restored)), restored)
    def quick_argsort(x: Tensor, dim: int=-1, descending: bool=False) -> Tensor:
      return H.quick_sort(x, dim, descending)[1]
    """,
)
