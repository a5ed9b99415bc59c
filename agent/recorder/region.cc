#include "agent/recorder/region.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/clock.h"
#include "agent/process_guards.h"
#include "agent/recorder/ring_writer.h"
#include "common/time_namespace.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's names for this library's zeroed data.
extern "C" __attribute__((visibility("hidden"))) char __bss_start[], _end[];

namespace coldtrace::agent {

int create_region() {
  // Past this limit ftruncate would not just fail, but kill the program with SIGXFSZ.
  rlimit file_size{};
  if (getrlimit(RLIMIT_FSIZE, &file_size) == 0 && file_size.rlim_cur < sizeof(ring::Region)) {
    errno = EFBIG;
    return -1;
  }
  const int memory = memfd_create("coldtrace", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (memory < 0) return -1;
  void* address = MAP_FAILED;
  if (ftruncate(memory, sizeof(ring::Region)) == 0 &&
      fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0) {
    address = mmap(nullptr, sizeof(ring::Region), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
  }
  if (address == MAP_FAILED) {
    const KeepErrno keep;
    close(memory);
    return -1;
  }
  madvise(address, sizeof(ring::Region), MADV_DONTDUMP);
  shared_region = static_cast<ring::Region*>(address);
  format_region(*shared_region);

  ring::Header& header = shared_region->header;
  header.started_at = now();
  header.started_at_realtime = now(CLOCK_REALTIME);
  header.clock_offset = read_clock_offset();
  header.heartbeat = header.started_at - header.clock_offset;
  if (getrandom(&header.process_id, sizeof header.process_id, GRND_NONBLOCK) < 0) {
    header.process_id = header.started_at_realtime ^ (static_cast<uint64_t>(getpid()) << 40);
  }
  return memory;
}

void keep_tables_in_small_pages() {
  const uintptr_t page = getpagesize();
  const uintptr_t start = (reinterpret_cast<uintptr_t>(__bss_start) + page - 1) / page * page;
  madvise(reinterpret_cast<void*>(start), reinterpret_cast<uintptr_t>(_end) - start, MADV_NOHUGEPAGE);
}

void prefault_region() {
  constexpr size_t kPage = 4096;
  // The write must change nothing, as other threads are already recording. A plain 0 would make it a read.
  const volatile unsigned char nothing = 0;
  auto* bytes = reinterpret_cast<unsigned char*>(shared_region);
  for (size_t offset = 0; offset < offsetof(ring::Region, definitions); offset += kPage) {
    __atomic_fetch_or(&bytes[offset], nothing, __ATOMIC_RELAXED);
  }
}

}  // namespace coldtrace::agent
