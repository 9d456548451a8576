#!/boot/busybox sh
# The first and only process of the machine that guest.sh boots.
set -e
trap '/boot/busybox reboot -f' EXIT
export PATH=/usr/sbin:/usr/bin

/boot/busybox mount -t proc proc /proc
/boot/busybox mount -t sysfs sysfs /sys
/boot/busybox mount -t devtmpfs devtmpfs /dev
while read -r module; do /boot/busybox insmod "/boot/modules/$module"; done </boot/modules/order
for tag in usr shared; do
  /boot/busybox mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=262144 $tag /$tag
done

# Soft-RoCE knows only the first network namespace, so each end of the cable must accept this host's own addresses.
# Busybox's shell would take its own `ip` for a plain name.
/bin/ip link set lo up
/bin/ip link add wire0 mtu 9000 type veth peer name wire1 mtu 9000
for end in 0 1; do
  echo 1 >/proc/sys/net/ipv4/conf/wire$end/accept_local
  /bin/ip address add 192.0.2.$((end + 1))/24 dev wire$end
  /bin/ip link set wire$end up
done
for end in 0 1; do rdma link add rxe$end type rxe netdev wire$end; done

cd /shared
status=0
UET_GUEST=1 /bin/bash /boot/command || status=$?
echo "guest: the command exited with $status"
