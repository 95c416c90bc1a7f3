#!/bin/bash
# Finishes the layer in /out, which holds the entrypoint, the manifest and any hooks.
source /build/common.sh

kit=/usr/local/lib/imagekit
chmod +x /out$kit/{as-agent,entrypoint,start,ready,signal,connect}
mkdir -p /out/usr/local/bin
ln -s $kit/as-agent /out/usr/local/bin/as-agent
seal /out
# Only the files: `cp -r` would give the home folders that nobody can write.
if [[ -d /out$kit/files ]]; then find /out$kit/files -type f -exec chmod a-w {} +; fi
