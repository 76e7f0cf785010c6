#!/busybox sh
# shellcheck shell=dash
# The guest's first process. Its root is the host's own, read-only, under a layer in memory that
# takes all changes. Only the folder `shared` is written through.
set -e
# shellcheck disable=SC1091 # initramfs.py writes it: shared, release, modules, systemd
. /settings
/busybox mkdir -p /bin /host /changes /new
/busybox --install -s /bin
export PATH=/bin

for module in /modules/*.ko; do
  [ ! -e "$module" ] || insmod "$module"
done
mkdir /proc /sys
mount -t proc proc /proc
mount -t sysfs sysfs /sys
lacks=
[ -e /sys/bus/pci/drivers/virtio-pci ] || lacks="$lacks, virtio on PCI (CONFIG_VIRTIO_PCI)"
[ -e /sys/bus/virtio/drivers/virtio_console ] || lacks="$lacks, virtio's serial port (CONFIG_VIRTIO_CONSOLE)"
[ -e /sys/bus/virtio/drivers/9pnet_virtio ] || lacks="$lacks, 9p on virtio (CONFIG_NET_9P_VIRTIO)"
grep -qw 9p /proc/filesystems || lacks="$lacks, 9p (CONFIG_9P_FS)"
grep -qw overlay /proc/filesystems || lacks="$lacks, overlayfs (CONFIG_OVERLAY_FS)"
if [ -n "$lacks" ]; then
  echo "guest: the kernel lacks ${lacks#, }" # machine.py looks for this
  sleep 1                                    # for the console
  reboot -f
fi
over_9p=trans=virtio,version=9p2000.L,msize=524288
mount -t 9p -o "$over_9p,ro,cache=loose" host /host
mount -t tmpfs -o size=75% changes /changes
mkdir /changes/upper /changes/work
mount -t overlay -o lowerdir=/host,upperdir=/changes/upper,workdir=/changes/work root /new

mount -t proc proc /new/proc
mount -t sysfs sysfs /new/sys
mount -t devtmpfs devtmpfs /new/dev
mkdir -p /new/dev/pts /new/dev/shm
mount -t devpts devpts /new/dev/pts
mount -t tmpfs shm /new/dev/shm
mount -t tmpfs -o mode=755 run /new/run
ln -s /proc/self/fd /new/dev/fd
ln -s fd/0 /new/dev/stdin
ln -s fd/1 /new/dev/stdout
ln -s fd/2 /new/dev/stderr
# A kernel of the user's may lack any of these three.
mount -t cgroup2 cgroup2 /new/sys/fs/cgroup || true
mount -t tracefs tracefs /new/sys/kernel/tracing || true
mount -t debugfs debugfs /new/sys/kernel/debug || true
mkdir -p "/new${shared:?}" /new/run/guest /new/usr/lib/modules /new/boot
mount -t 9p -o "$over_9p" shared "/new$shared"

mount -t tmpfs modules /new/usr/lib/modules
[ -z "${modules?}" ] || ln -s "$modules" "/new/usr/lib/modules/${release:?}"
[ ! -e /config ] || cp /config "/new/boot/config-${release:?}"
cp /busybox /settings /jobs.sh /new/run/guest
ip link set lo up

if [ -z "${systemd?}" ]; then
  # The first process has to wait for orphans.
  exec switch_root /new /run/guest/busybox sh -c '/bin/sh /run/guest/jobs.sh & wait'
fi

# None of the host's services may start, and systemd must not take this for the host's container.
for folder in etc/systemd usr/lib/systemd/system-generators; do
  mount -t tmpfs hidden "/new/$folder"
done
rm -f /new/.dockerenv /new/etc/fstab /new/etc/machine-id
echo 0123456789abcdef0123456789abcdef >/new/etc/machine-id
mkdir /new/etc/systemd/system
cat >/new/etc/systemd/system/jobs.service <<END
[Unit]
DefaultDependencies=no
[Service]
ExecStart=/bin/sh /run/guest/jobs.sh
StandardOutput=null
TasksMax=infinity
END
# Other units wait for these two, which would start the host's udev, journal and mounts.
for target in sysinit basic; do
  printf '[Unit]\nDefaultDependencies=no\n' >/new/etc/systemd/system/$target.target
  mkdir -p /new/usr/lib/systemd/system/$target.target.wants
  mount -t tmpfs hidden /new/usr/lib/systemd/system/$target.target.wants
done
exec switch_root /new /usr/lib/systemd/systemd --unit=jobs.service
