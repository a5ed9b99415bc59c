// Each verb returns its exit status, and throws std::exception with a message that names the fix.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace coldtrace {

inline constexpr int kExitFailedCheck = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitOwnFailure = 125;  // of `record`, whose other statuses are its command's

// How a run is divided up.
struct UnitOptions {
  std::string warmup_until;  // a time, an NVTX name, or empty
  std::string step;
  std::string request;
  std::string hang_after;
};

struct RecordOptions {
  std::string output;
  std::string level;
  std::string hang_after;
  bool graph_nodes = false;
  bool force = false;
  std::vector<std::string> command;
};
int run_record(const RecordOptions& options);

struct PlanOptions {
  std::vector<std::string> paths;
  std::string output;
  bool force = false;
};
int run_plan(const PlanOptions& options);

struct FixOptions {
  std::string output;
  size_t runs = 5;
  std::string until;
  bool json = false;
  std::vector<std::string> command;
};
int run_fix(const FixOptions& options);

struct AttachOptions {
  std::vector<int> pids;
  bool inject = false;
  bool assume_no_capture = false;
  std::string duration;
  std::string hang_after;
  std::string output;
  std::string level;
  bool force = false;
};
int run_attach(const AttachOptions& options);

struct ServeOptions {
  std::string folder;
  std::string socket;
  std::string listen = "127.0.0.1:9464";
  std::string token_file;
  std::string otlp;
  std::string disk_budget = "1GB";
  std::string memory_budget = "2GB";
  std::string keep = "10s";
  UnitOptions units;
};
int run_serve(const ServeOptions& options);

struct ReportOptions {
  std::vector<std::string> paths;
  bool json = false;
  bool all = false;
  std::string deadline;
  UnitOptions units;
};
int run_report(const ReportOptions& options);

struct CheckOptions {
  std::vector<std::string> paths;
  std::vector<std::string> kinds;
  bool after_warmup = false;
  std::string max_stall;
  std::string deadline;
  UnitOptions units;
};
int run_check(const CheckOptions& options);

struct CompareOptions {
  std::string before;
  std::string after;
  bool json = false;
  std::string fail_if_slower;
  UnitOptions units;
};
int run_compare(const CompareOptions& options);

struct ViewOptions {
  std::vector<std::string> paths;
  std::string output;
  std::string from;
  std::string to;
  bool compare = false;
  bool no_open = false;
  bool force = false;
  UnitOptions units;
};
int run_view(const ViewOptions& options);

struct ExportOptions {
  std::vector<std::string> paths;
  std::string format;
  std::string output;
  bool force = false;
  UnitOptions units;
};
int run_export(const ExportOptions& options);

int run_doctor(std::optional<int> pid);

// Not for users: the private collector that a bare preload starts, with its socket as standard input.
int run_collect();
// Not for users: the smallest CUDA program, which `doctor` traces.
int run_probe();

}  // namespace coldtrace
