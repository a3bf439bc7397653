"""Draw quality against latency, from compare.py's rows on standard input: draw.py PICTURE TITLE"""

import json
import sys

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter

figure = Figure(figsize=(7, 4), layout="constrained")
axes = figure.subplots()
for row in json.load(sys.stdin):
    point = (row["warm_ms"], row["ndcg"])
    axes.scatter(*point, s=60, color="#0f5c5e" if row["name"].startswith("Lastro") else "#8a8578")
    axes.annotate(row["name"], point, xytext=(0, 8), textcoords="offset points", ha="center")
axes.set(xscale="log", xlabel="a warm question, median (ms)", ylabel="nDCG@10", title=sys.argv[2])
axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
axes.margins(0.2)
axes.spines[["top", "right"]].set_visible(False)
figure.savefig(sys.argv[1], metadata={"Date": None})
