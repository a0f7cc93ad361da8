# shellcheck shell=bash
# Starts a sharness test. SOURCE is the source tree and BUILD the build tree, by default the same.
SOURCE=$(cd "$(dirname "$0")/.." && pwd)
BUILD=${NCCL_CHECK_BUILD:-$SOURCE}
export SOURCE BUILD
# shellcheck disable=SC2034 # sharness reads them
SHARNESS_TEST_DIRECTORY=$SOURCE/t SHARNESS_TEST_SRCDIR=$SOURCE/t
# shellcheck source=/dev/null
. /usr/share/sharness/sharness.sh
