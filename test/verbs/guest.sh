#!/usr/bin/env bash
# Runs a command in an emulated machine that has two Soft-RoCE devices and no way out, and exits with its status.
# The machine sees this host's /usr and DIRECTORY, read-only. WORK keeps its kernel between runs.
#
#   guest.sh WORK DIRECTORY COMMAND...
set -euo pipefail

here=$(dirname "$(realpath "$0")")
work=$(realpath -m "$1")
shared=$(realpath "$2")
modules=(virtio_pci 9pnet_virtio 9p crc32_generic rdma_rxe ib_uverbs veth)
seconds=${UET_GUEST_SECONDS:-600}

# Debian's kernel has Soft-RoCE. It is only unpacked, never installed.
fetch_kernel() {
  local package version unpacked=$work/unpacked
  package=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ { print $2 }')
  version=${package#linux-image-}
  rm -rf "$unpacked" "$work/modules"
  mkdir -p "$unpacked" "$work/modules"
  (cd "$unpacked" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package" && dpkg-deb -x ./*.deb .)
  /sbin/depmod -b "$unpacked" "$version"
  /sbin/modprobe -d "$unpacked" -S "$version" --show-depends -a "${modules[@]}" |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
    while read -r module; do
      cp "$module" "$work/modules"
      basename "$module" >>"$work/modules/order"
    done
  mv "$unpacked/boot/vmlinuz-$version" "$work/kernel"
  rm -rf "$unpacked"
}

pack_root() {
  local root=$work/root
  rm -rf "$root"
  mkdir -p "$root"/{boot,dev,etc,proc,shared,sys,tmp,usr}
  ln -s usr/{bin,sbin,lib,lib64} "$root"
  cp -r /bin/busybox "$work/modules" "$root/boot"
  cp -r /etc/libibverbs.d "$root/etc"
  cp "$here/guest_init.sh" "$root/init"
  printf '%q ' "$@" >"$root/boot/command"
  (cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initramfs"
}

if [[ $(uname -m) != x86_64 ]]; then
  echo "guest.sh: the guest runs this host's own programs, so the host must be x86-64" >&2
  exit 1
fi
[[ -f $work/kernel ]] || fetch_kernel
pack_root "${@:3}"

share() { echo "local,path=${1//,/,,},mount_tag=$2,security_model=none,readonly=on,multidevs=remap"; }
timeout --foreground "$seconds" qemu-system-x86_64 -accel tcg -cpu max -m 1024 -nodefaults -display none -nic none \
  -no-reboot -serial stdio -kernel "$work/kernel" -initrd "$work/initramfs" \
  -append 'console=ttyS0 loglevel=2 panic=-1 mitigations=off cryptomgr.notests' \
  -virtfs "$(share /usr usr)" -virtfs "$(share "$shared" shared)" </dev/null | tee "$work/console"
status=$(sed -n 's/^guest: the command exited with \([0-9]*\).*/\1/p' "$work/console")
exit "${status:-1}"
