#include "agent/nvtx/losses.h"

#include "agent/process_guards.h"
#include "agent/recorder/definitions.h"
#include "agent/recorder/region.h"

namespace coldtrace::agent::nvtx {
namespace {

struct Note {
  std::string_view source;
  Reason why;
};

// In the order of RangeLoss.
constexpr auto kNotes = std::to_array<Note>({
    {"nvtx-ranges", reason("nvtx-too-frequent")},
    {"nvtx-depth", reason("nvtx-too-deep")},
    {"nvtx-threads", reason("nvtx-too-many-threads")},
    {"nvtx-open-ranges", reason("nvtx-too-many-open")},
});

// A bit for each note.
std::atomic<uint32_t> due;
std::atomic<uint32_t> written;

}  // namespace

void note_loss(RangeLoss loss) {
  const uint32_t bit = 1U << static_cast<uint32_t>(loss);
  if ((due & bit) == 0) due |= bit;
  if (recording()) write_loss_notes();
}

void write_loss_notes() {
  const uint32_t wanted = due;
  if (wanted == written) return;
  const KeepErrno keep;
  const uint32_t fresh = wanted & ~written.fetch_or(wanted);
  for (size_t index = 0; index < kNotes.size(); ++index) {
    if ((fresh >> index & 1) != 0) define_unavailable(kNotes[index].source, kNotes[index].why);
  }
}

}  // namespace coldtrace::agent::nvtx
