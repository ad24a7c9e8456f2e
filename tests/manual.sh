# Comes before the commands of a page, in the test of the manual.
set -euo pipefail

# The binary, on less work.
bitgym() {
  echo "bitgym $*" >&2
  # The flags have to parse as they stand.
  "$BINARY" "$@" --help >/dev/null
  local words=()
  while (($#)); do
    case $1 in
      --minutes | --steps | --episodes | --seconds) shift ;;
      *) words+=("$1") ;;
    esac
    shift
  done
  case "${words[*]}" in
    train\ --resume*) words+=(--steps 2000) ;;
    train*) words+=(--steps 1 --set num_envs=8 --set num_steps=8) ;;
    # It needs a model's server, and has tests of its own.
    eval*--model*) words+=(--help) ;;
    eval*random*) words+=(--episodes 500) ;;
    eval* | report*) words+=(--episodes 2) ;;
    prompts*) words+=(--episodes 2) ;;
    bench*) words+=(--seconds 0.01) ;;
    pool\ verify*) words+=(-o num_levels=5) ;;
    # The test has a service of its own. A terminal is the last thing that the others check for.
    serve*) words+=(--help) ;;
    # It is slow, and has a test of its own.
    check-device*) words+=(--help) ;;
    play* | watch*)
      [[ $("$BINARY" "${words[@]}" 2>&1) == *'needs a terminal'* ]]
      return
      ;;
  esac
  "$BINARY" "${words[@]}"
}

make() { command make --directory "$ROOT" --question "$@" || (($? == 1)); }
curl() { command curl --fail-with-body --silent --noproxy '*' "$@"; }
taskset() { "${@:3}"; }

# These install or serve other software, which a test cannot wait for.
for program in cargo pip python3 tar tensorboard transformers inspect; do eval "$program() { :; }"; done
