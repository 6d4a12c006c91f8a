#!/usr/bin/env bash
# Installs what ./run test has built, in a prefix and as a Debian package, which is then removed.
# Against each it builds the hello program outside the checkout, and runs that and an N-body job.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/steps.sh"
as_root=()
[[ $EUID -eq 0 ]] || as_root=(sudo)

cmake --install "$checkout/build" --prefix elsewhere >/dev/null
mv elsewhere prefix
cpack --config "$checkout/build/CPackConfig.cmake" -B package
if grep -rlF "$checkout" prefix --include='*.cmake' ||
  readelf --dynamic prefix/bin/orrery | grep -F "$checkout"; then
  echo "packaging: what is installed refers to the checkout" >&2
  exit 1
fi

build_consumer installed -DCMAKE_PREFIX_PATH="$scratch/prefix" -DCMAKE_CXX_FLAGS="$strict -Wuseless-cast"
try installed/build/hello prefix/bin/orrery
ORRERY_FI_STATS=1 timeout 60 prefix/bin/orrery mpiexec -n 2 NPopenmpi -i -n 1 -u 8 2>&1 |
  grep 'orrery-fi: sent'
rm -rf prefix

if dpkg-query --show orrery 2>/dev/null; then
  echo "packaging: skipped the Debian package, which would replace the one installed here"
  exit
fi
trap '"${as_root[@]}" dpkg --purge orrery; rm -rf "$scratch"' EXIT
"${as_root[@]}" dpkg --install package/orrery_*.deb
build_consumer debian
try debian/build/hello /usr/bin/orrery
