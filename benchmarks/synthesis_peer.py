"""Run dpmm's MST or AIM on coded columns: METHOD EPSILON FOLDER."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from dpmm.pipelines import AIMPipeline, MSTPipeline

method, epsilon, folder = sys.argv[1], float(sys.argv[2]), Path(sys.argv[3])
real = np.load(folder / "real.npy")
values, codes = zip(*(np.unique(column, return_inverse=True) for column in real), strict=True)
rows = pd.DataFrame({f"c{n}": column for n, column in enumerate(codes)})
pipeline = {"mst": MSTPipeline, "aim": AIMPipeline}[method](
    epsilon=epsilon, delta=1e-9, disable_processing=True, n_jobs=1
)
pipeline.fit(rows, {name: len(own) for name, own in zip(rows, values, strict=True)})
drawn = pipeline.generate(len(rows))
np.save(
    folder / "drawn.npy",
    [own[drawn[name].to_numpy(int)] for name, own in zip(rows, values, strict=True)],
)
