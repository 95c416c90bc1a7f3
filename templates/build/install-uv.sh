#!/bin/bash
# Installs uv for the stages that install or lock PyPI agents. It does not reach the image.
source /build/common.sh

pip3 install --quiet --no-cache-dir --no-compile --only-binary :all: --require-hashes \
    --target /opt/uv --requirement /build/uv-requirements.txt
ln -s /opt/uv/bin/uv /usr/local/bin/uv
