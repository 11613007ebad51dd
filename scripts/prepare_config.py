"""Copy the config to train with. Only the default config on the demo's data is changed.

In the default number of steps, a model learns the demo's few noisy sentences by heart. It is then
sure of every answer, and no adjustment can move it.
"""

import argparse
import shutil
from pathlib import Path

from check_inputs import is_shipped
from confection import Config

DEFAULT = Path("configs/default.cfg")
DEMO_TRAINING = {"max_steps": 60, "eval_frequency": 30}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("data", help="the file that the training corpus was made from")
    parser.add_argument("output", type=Path)
    args = parser.parse_args()

    if is_shipped(args.data) and args.config.resolve() == DEFAULT.resolve():
        config = Config().from_disk(args.config, interpolate=False)
        config["training"].update(DEMO_TRAINING)
        config.to_disk(args.output, interpolate=False)
        print(f"The demo's corpus is small, so it trains for {DEMO_TRAINING['max_steps']} steps.")
    else:
        shutil.copyfile(args.config, args.output)


if __name__ == "__main__":
    main()
