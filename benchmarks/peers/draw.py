"""Draw quality against latency, from compare.py's rows on standard input: draw.py PICTURE TITLE MEASURE"""

import json
import sys

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

figure = Figure(figsize=(8, 3.6), layout="constrained")
axes = figure.subplots()
for (name, row), marker in zip(json.load(sys.stdin).items(), "osD^vosD", strict=False):
    colour = "#0f5c5e" if name.startswith("Lastro") else "#c26a1b"
    axes.scatter(row["warm_ms"], row["quality"], s=70, color=colour, marker=marker, label=name)
axes.set(xscale="log", xlabel="a warm question, median (ms)", ylabel=sys.argv[3], title=sys.argv[2])
axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)))
axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
axes.margins(0.1)
axes.grid(alpha=0.25)
axes.spines[["top", "right"]].set_visible(False)
figure.legend(loc="outside right center", frameon=False)
figure.savefig(sys.argv[1], metadata={"Date": None})
