# The recipe that people write today, with the same base, packages and agent versions as imagekit's
# default image: one apt layer, one `npm install -g`, one pip venv. Caches are cleaned.
FROM debian:stable-slim

ARG PACKAGES NODESOURCE_URL NODE_MAJOR
RUN apt-get update && apt-get install -y --no-install-recommends $PACKAGES \
    && curl -fsSL "$NODESOURCE_URL/gpgkey/nodesource-repo.gpg.key" -o /etc/apt/keyrings/nodesource.asc \
    && echo "deb [signed-by=/etc/apt/keyrings/nodesource.asc] $NODESOURCE_URL/node_$NODE_MAJOR.x nodistro main" \
        >/etc/apt/sources.list.d/nodesource.list \
    && apt-get update && apt-get install -y --no-install-recommends nodejs \
    && rm -rf /var/lib/apt/lists/*

COPY npm-packages.txt /tmp/
RUN --mount=type=secret,id=ca \
    xargs env NODE_EXTRA_CA_CERTS=/run/secrets/ca npm install -g --prefix /usr/local </tmp/npm-packages.txt \
    && npm cache clean --force

# aider's metadata refuses Python 3.13, so pip gets the resolved list.
COPY requirements.txt /tmp/
RUN --mount=type=secret,id=ca \
    python3 -m venv /opt/aider \
    && /opt/aider/bin/pip install --cert /run/secrets/ca --no-cache-dir --no-deps --ignore-requires-python \
        -r /tmp/requirements.txt \
    && ln -s /opt/aider/bin/aider /usr/local/bin/aider
