#!/bin/sh
# rustdoc, writing JSON. Setting the variable for cargo as a whole would rebuild every dependency.
RUSTC_BOOTSTRAP=1 exec rustdoc -Z unstable-options --output-format json "$@"
