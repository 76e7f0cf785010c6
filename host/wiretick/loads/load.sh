#!/bin/sh
# Runs workers until standard input closes or the time is up, then removes all that they made.
# It is a shell script so that it also runs on a master that is reached over ssh.
#
#   sh -c "$text" wiretick-load "$text" keep SECONDS SCRATCH WORKER...
#
# Standard input closes however the caller ends, SIGKILL included. The caller reads lines that
# begin with "started", "failed: " and "ended: ".
# shellcheck disable=SC2016,SC2317,SC2329 # functions are called by name, and $up expands later

stress() { stress-ng --quiet --abort --timeout "$((seconds + 5))" --temp-path . "$@"; }

# In a network namespace of its own where the system allows one; on loopback in any case.
stress_loopback() {
  up='PATH=$PATH:/usr/sbin:/sbin ip link set lo up'
  if unshare -Urn sh -c "$up" 2>/dev/null; then
    unshare -Urn sh -c "$up"' && exec "$@"' sh \
      stress-ng --quiet --abort --timeout "$((seconds + 5))" --temp-path . "$@"
  else
    stress "$@"
  fi
}

worker_cpu() { stress --cpu 0; }
worker_pages() { stress --vm 0 --vm-bytes 20%; }
# Left to itself, this stressor hops over all CPUs in stress-ng 0.19, the master's too.
worker_cache() { stress --cache 0 --cache-no-affinity; }
worker_timers() { stress --timer 0 --timer-freq 100000; }
worker_flood() { stress_loopback --udp 1 --udp-if lo --udp-port "$((20000 + $$ % 5000))"; }
worker_stream() { stress_loopback --sock 1 --sock-if lo --sock-port "$((25000 + $$ % 5000))"; }
worker_scheduler() { while :; do hackbench --groups 20 >/dev/null || return; done; }

# Yoon writes 1,000 MB over and over. Never take more than a quarter of what is free.
worker_disk() {
  kilobytes=$(df -Pk . | awk 'NR == 2 { print ($4 > 4096000 ? 1024000 : int($4 / 4)) }')
  stress --hdd 1 --hdd-bytes "${kilobytes}k" --hdd-write-size 1m --hdd-opts wr-seq
}

# du gives 1 for a folder that it may not read.
worker_walk() {
  while :; do
    du -sx / >/dev/null 2>&1
    status=$?
    [ "$status" -le 1 ] || return "$status"
  done
}

need() {
  command -v "$1" >/dev/null || { echo "failed: $1 is missing; install the package $2"; exit 1; }
}

# Runs in the process group that `timeout` leads, and takes all of it down.
work() {
  seconds=$1
  shift
  for name; do
    { "worker_$name"; echo "ended: its $name worker ended with status $?"; } 3<&- &
  done
  echo started
  read -r _ <&3
  kill -s KILL 0
}

keep() {
  seconds=$1 scratch=$2
  shift 2
  need timeout coreutils
  need stress-ng stress-ng
  case " $* " in *" scheduler "*) need hackbench rt-tests ;; esac
  folder=$(mktemp -d -- "$scratch/wiretick-load.XXXXXX") ||
    { echo "failed: cannot make a folder in $scratch"; exit 1; }
  folder=$(cd -- "$folder" && pwd)
  exec 3<&0
  (cd "$folder" && exec timeout -s KILL "$seconds" sh -c "$text" "$0" "$text" work "$seconds" "$@") &
  group=$!
  trap 'kill -s KILL -- "-$group"' HUP INT TERM
  trap '' PIPE
  wait "$group" 2>/dev/null
  # A process that is writing to disk takes a while to die.
  tries=100
  while kill -s KILL -- "-$group" 2>/dev/null && [ $((tries -= 1)) -gt 0 ]; do sleep 0.05; done
  rm -rf -- "$folder"
}

text=$1
shift
"$@"
