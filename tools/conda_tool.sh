#!/usr/bin/env bash
# `conda_tool.sh PROGRAM PACKAGE=VERSION` puts a program from conda-forge into .tools/bin, unless the
# machine has it. Without it, its tests are skipped.
set -euo pipefail
cd "$(dirname "$0")/.."

program=$1 package=$2 prefix=$PWD/.tools/$1
command -v "$program" >/dev/null && exit
if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
  echo "setup: found no $program, and no micromamba, mamba or conda to install it with"
  exit
fi
echo "setup: installing from conda-forge into .tools: $package"
"$conda" create -q -y -p "$prefix" --override-channels -c conda-forge "$package" >/dev/null
# Only the program itself sees what came with it, such as cargo's compiler and linker.
mkdir -p .tools/bin
cat >".tools/bin/$program" <<END
#!/bin/sh
PATH="$prefix/bin:\$PATH" exec $program "\$@"
END
chmod +x ".tools/bin/$program"
