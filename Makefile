PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check

.PHONY: install demo test

install: .venv/installed

demo: install
	$(BIN)/mmaad demo

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

# MMEngine brings the desktop build of OpenCV, which a bare server cannot import.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) install --quiet -c constraints.txt -e .
	$(BIN)/python -c "import cv2" 2>/dev/null || { \
		$(PIP) uninstall --quiet -y opencv-python && \
		$(PIP) install --quiet --no-deps --force-reinstall opencv-python-headless; }
	touch $@

.venv/installed-dev: .venv/installed
	$(PIP) install --quiet -c constraints.txt mypy pytest ruff pye57 pypcd4 trimesh
	touch $@
