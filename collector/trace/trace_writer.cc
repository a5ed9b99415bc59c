#include "collector/trace/trace_writer.h"

#include <unistd.h>

#include <system_error>

#include "collector/trace/format.h"

namespace coldtrace::trace {
namespace {

constexpr uint64_t kCheckpointSpacing = 256U << 10;
// Checkpoints are at least this many times their own size apart, which bounds their share of the file.
constexpr uint64_t kCheckpointRarity = 32;

}  // namespace

TraceWriter::TraceWriter(int file, uint64_t size_limit) : file_(file), size_limit_(size_limit) {
  const FileHeader header;
  append(&header, sizeof header);
}

std::map<ProcessId, Batch> TraceWriter::standings() const {
  std::map<ProcessId, Batch> batches;
  for (const auto& [process, standing] : running_) batches.emplace(process, standing.batch);
  return batches;
}

void TraceWriter::put(const Batch& batch, bool with_events) {
  const auto [entry, is_new] = running_.try_emplace(batch.process);
  Standing& standing = entry->second;
  if (is_new) standing.checkpoint_due_at = written_ + kCheckpointSpacing;
  standing.batch.catch_up_with(batch);

  if (with_events) write_block(packer_.pack(batch));
  left_events_out_ = left_events_out_ || !with_events;
  if (batch.status.state != ProcessState::Running) {
    write_checkpoint(standing);
    running_.erase(entry);
  } else if (written_ >= standing.checkpoint_due_at && !reached_size_limit()) {
    write_checkpoint(standing);
  }
}

void TraceWriter::finish() {
  for (auto& [process, standing] : running_) write_checkpoint(standing);
  write_block(packer_.pack_end(left_events_out_));
}

void TraceWriter::write_checkpoint(Standing& standing) {
  const uint64_t before = written_;
  write_block(packer_.pack(standing.batch));
  standing.checkpoint_due_at =
      written_ + running_.size() * std::max(kCheckpointSpacing, kCheckpointRarity * (written_ - before));
}

void TraceWriter::write_block(std::string_view frame) {
  const BlockHeader header{.size = static_cast<uint32_t>(frame.size())};
  framed_.assign(reinterpret_cast<const char*>(&header), sizeof header).append(frame);
  append(framed_.data(), framed_.size());
}

void TraceWriter::append(const void* data, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t step = ::write(file_, static_cast<const char*>(data) + done, size - done);
    if (step < 0 && errno != EINTR) throw std::system_error(errno, std::generic_category());
    done += static_cast<size_t>(std::max<ssize_t>(step, 0));
  }
  written_ += size;
}

}  // namespace coldtrace::trace
