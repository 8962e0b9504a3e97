PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
OLD_PIP := .venv-mmdet3d/bin/python -m pip --disable-pip-version-check install --quiet

.PHONY: install demo test test-gpu test-mmdet3d

install: .venv/installed

demo: install
	$(BIN)/mmaad demo

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

test-gpu: .venv/installed-dev
	$(BIN)/pytest -k cuda -W 'error:mmaad'
	$(BIN)/python tools/benchmarks/gpu.py

# MMEngine brings the desktop build of OpenCV, which a bare server cannot import.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) install --quiet -c constraints.txt -e .
	$(BIN)/python -c "import cv2" 2>/dev/null || { \
		$(PIP) uninstall --quiet -y opencv-python && \
		$(PIP) install --quiet --no-deps --force-reinstall opencv-python-headless; }
	touch $@

.venv/installed-dev: .venv/installed
	$(PIP) install --quiet -c constraints.txt mypy pytest ruff playwright pye57 pypcd4 tensorboard trimesh
	touch $@

# MMDetection3D needs an old torch and a compiled mmcv, so it gets an environment of its own.
test-mmdet3d: .venv-mmdet3d/installed
	.venv-mmdet3d/bin/python -m pytest -p no:cacheprovider tests/projects/test_mmdet3d.py

.venv-mmdet3d/installed: pyproject.toml
	micromamba create --quiet -y -p $(CURDIR)/.venv-mmdet3d -c conda-forge python=3.10 'mmcv=2.1.0=cpu*' pip
	$(OLD_PIP) 'numpy<2' 'setuptools<81' 'opencv-python-headless<4.12' mmdet==3.3.0 \
		pandas pyquaternion cachetools trimesh plotly fire pytest -e .
	$(OLD_PIP) --no-deps mmdet3d==1.4.0 nuscenes-devkit==1.2.0 lyft-dataset-sdk==0.0.8
	touch $@
