"""From class folders to a grouped score and a saved model.

python examples/folder_to_model.py photos --pattern "*.jpg" --group "^([^_]+)_"

The group, such as a patient or a part, is read from each file's name.
"""

import argparse
import re
import sys

from imbgan import (
    AnchoredGANSampler,
    CNNClassifier,
    ResampledClassifier,
    compare_samplers,
    load_image_folder,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--size", type=int, default=64)
    parser.add_argument("--pattern")
    parser.add_argument("--group", default="(.*)", help="a regular expression with one group")
    args = parser.parse_args()

    X, y, paths = load_image_folder(
        args.folder, args.size, resize="pad", pattern=args.pattern, return_paths=True
    )
    matches = [re.search(args.group, path.name) for path in paths]
    if None in matches:
        sys.exit(f"{paths[matches.index(None)]} does not match --group.")
    groups = [match[1] for match in matches]

    cnn = CNNClassifier(resize="pad", random_state=0)
    model = ResampledClassifier(AnchoredGANSampler(), cnn, random_state=0)
    print(compare_samplers({"anchored GAN": model}, cnn, X, y, groups=groups, cv=3, n_jobs=2))
    model.fit(X, y, groups=groups).save("model.pt")
    print("The model is in model.pt. Open it with ResampledClassifier.load.")


if __name__ == "__main__":
    main()
