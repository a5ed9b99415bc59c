#include "collector/serve/admission.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxClients = 1024;
constexpr size_t kMaxOfOneUser = 256;
constexpr Nanos kGreetingTimeout = 5 * kSecond;

// Or a user could have a privileged service sample the stacks of someone else's process.
bool is_own_pidfd(const AgentLink& link, const Owner& owner) {
  const std::string about = read_text("/proc/self/fdinfo/" + std::to_string(link.pidfd.get()));
  const std::vector<std::string_view> told = split(labelled(about, "Pid:"));
  if (told.empty()) return link.pid == owner.pid;
  return told[0] == "-1" || number_in(told[0]) == owner.pid;
}

}  // namespace

void Admission::admit(ServiceSocket& socket) {
  for (size_t taken = 0; taken < kMaxClients; ++taken) {
    Descriptor connection = socket.accept_connection();
    if (!connection) break;
    const ucred peer = peer_of(connection.get());
    const Owner owner{peer.uid, static_cast<uint32_t>(peer.pid)};
    const size_t of_user =
        pool_.count_of(owner.user) +
        std::ranges::count_if(newcomers_, [&](const Newcomer& one) { return one.owner.user == owner.user; });
    if (pool_.size() + newcomers_.size() >= kMaxClients || of_user >= kMaxOfOneUser) {
      refuse(owner, "there are too many; run a second coldtrace serve, on another socket");
    } else if (pool_.size() > 0 && service_.memory.is_exceeded(monotonic_now())) {
      // With no client left, waiting would make no room.
      refuse(owner, "memory is short; raise --memory-budget");
    } else {
      newcomers_.push_back({std::move(connection), owner, monotonic_now()});
    }
  }
  for (auto newcomer = newcomers_.begin(); newcomer != newcomers_.end();)
    newcomer = greet(*newcomer) ? newcomers_.erase(newcomer) : std::next(newcomer);
}

bool Admission::greet(Newcomer& newcomer) {
  try {
    std::optional<AgentLink> link = receive_agent(newcomer.connection.get());
    if (!link && monotonic_now() < newcomer.came_at + kGreetingTimeout) return false;
    if (!link) throw std::runtime_error("it did not greet as an agent");
    if (!is_own_pidfd(*link, newcomer.owner)) {
      link->pidfd = {};
      link->is_visible = false;
    }
    pool_.add(std::make_unique<Client>(std::move(newcomer.connection), std::move(*link), newcomer.owner,
                                       symbolizer_, service_));
  } catch (const std::exception& error) {
    refuse(newcomer.owner, error.what());
  }
  return true;
}

void Admission::refuse(const Owner& owner, const std::string& why) {
  service_.findings.update([](Metrics& metrics) { ++metrics.refused; });
  if (monotonic_now() < quiet_until_) return;  // A refused agent tries again and again.
  quiet_until_ = monotonic_now() + 60 * kSecond;
  service_.findings.log("pid " + std::to_string(owner.pid) + " of user " + std::to_string(owner.user) +
                        " is not watched: " + why);
}

}  // namespace coldtrace
