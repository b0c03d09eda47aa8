"""A suite is a module with `JOBS` and `report(results)`, which yields paragraphs. Its docstring is its title."""

from . import (
    formats,
    images,
    interrupts,
    keyed,
    main,
    memory,
    merge,
    planner,
    scale,
    side,
    spark,
    startup,
    upserts,
    workloads,
)

SUITES = {
    "main": main,
    "planner": planner,
    "upserts": upserts,
    "merge": merge,
    "workloads": workloads,
    "keyed": keyed,
    "side": side,
    "formats": formats,
    "images": images,
    "startup": startup,
    "interrupts": interrupts,
    "scale": scale,
    "memory": memory,
    "spark": spark,
}
