"""Writes the profiles of synchronous jobs, in which every host leaves the all-reduce when the last has entered it."""

from builders import event, xspace

PRODUCT_US, EXCHANGE_US, STEPS = 10_000, 1_000, 6


def profile(product_us=PRODUCT_US, slowest_us=PRODUCT_US, exchange="CollectiveReduceV2"):
    """The times of this host's product and of the job's slowest, each for all steps or as a list by step."""
    own, slowest = ([each] * STEPS if isinstance(each, int) else each for each in (product_us, slowest_us))
    markers, ops, start = [], [], 0
    for step, (product, longest) in enumerate(zip(own, slowest, strict=True)):
        length = longest + EXCHANGE_US
        markers.append(event("train", start, length, step_num=step))
        ops += [event("product:MatMul", start, product), event(f"sum:{exchange}", start + product, length - product)]
        start += length
    return xspace({"/host:CPU": {"python": markers, "worker": ops}})


def write_profile(run, host, space=None, second=0):
    folder = run / "plugins" / "profile" / f"2026_01_01_00_{second // 60:02}_{second % 60:02}"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{host}.xplane.pb").write_bytes((space or profile()).SerializeToString())
    return folder / f"{host}.xplane.pb"


def write_job(run, products_us):
    """One profile, with a host h0, h1, … for each time."""
    slowest = (
        max(products_us) if isinstance(products_us[0], int) else [max(each) for each in zip(*products_us, strict=True)]
    )
    return [write_profile(run, f"h{index}", profile(own, slowest)) for index, own in enumerate(products_us)]
