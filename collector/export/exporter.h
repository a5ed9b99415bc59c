// A trace and its findings, in other tools' formats.
#pragma once

#include <memory>

#include "collector/events/batch.h"

namespace coldtrace {

// What a first pass over the trace has found. Its texts must be printable.
struct Outline {
  using Parts = std::vector<std::pair<std::string_view, Nanos>>;

  struct Process {
    uint32_t number = 0;  // from 1
    std::string label;
    ProcessInfo info;
    Definitions definitions;
    Nanos shift = 0;  // from its own clock to the time since the start of the trace
    ProcessState state = ProcessState::Running;
    Parts wall_time;
    Parts startup;
  };
  struct Step {
    uint64_t number = 0;
    Nanos start = 0;  // on its process's clock
    Nanos time = 0;
    Nanos idle = 0;
    bool is_warm = false;
    Parts budget;
  };
  struct Cause {
    std::string name;
    Nanos time = 0;
    bool measured = false;
    std::string evidence;
  };
  struct Finding {
    ProcessId process = 0;
    std::string kind;
    std::string severity;
    std::string title;
    std::string place;
    std::string remedy;
    uint64_t count = 0;
    Nanos lost = 0;
    Nanos worst = 0;
    bool after_warmup = false;
    std::string key;
    std::string leading_cause;
    std::vector<Cause> causes;
    std::vector<std::pair<Nanos, Nanos>> moments;  // on its process's clock
  };

  std::map<ProcessId, Process> processes;
  std::vector<Finding> findings;
  std::vector<std::string> caveats;
  Nanos started_at = 0;  // since 1970
};

// The texts of spans must be printable too. Its methods throw std::runtime_error if the file cannot take
// more.
class Exporter {
 public:
  virtual ~Exporter() = default;
  virtual void write(const Batch& batch, const Outline::Process& process) = 0;
  virtual bool takes_steps() const { return false; }
  virtual void write_step(const Outline::Step& /*step*/, const Outline::Process& /*process*/) {}
  virtual void finish() = 0;
};

// `path` is an empty file.
std::unique_ptr<Exporter> export_to_perfetto(const std::string& path, const Outline& outline);
std::unique_ptr<Exporter> export_to_sqlite(const std::string& path, const Outline& outline);

}  // namespace coldtrace
