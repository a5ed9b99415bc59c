#include "collector/serve/clients.h"

#include <poll.h>

#include "collector/ingest/traced_process.h"
#include "collector/report/coverage.h"
#include "collector/serve/live_analysis.h"

namespace coldtrace {
namespace {

constexpr size_t kMostClients = 1024;
constexpr ptrdiff_t kMostOfOneUser = 256;
constexpr Nanos kGreetingPatience = 5 * kSecond;
// Names, stacks and stalls pile up, and what is usual should follow the load.
constexpr Nanos kLongestStretch = 600 * kSecond;
constexpr auto kPollInterval = std::chrono::milliseconds(5);

// Or a user could have a privileged service sample the stacks of someone else's process.
bool is_own_pidfd(const AgentLink& link, const Owner& owner) {
  const std::string about = read_text("/proc/self/fdinfo/" + std::to_string(link.pidfd.get()));
  const std::vector<std::string_view> told = split(labelled(about, "Pid:"));
  if (told.empty()) return link.pid == owner.pid;
  return told[0] == "-1" || number_in(told[0]) == owner.pid;
}

bool has_hung_up(int connection) {
  pollfd end{connection, 0, 0};
  return poll(&end, 1, 0) > 0;
}

}  // namespace

Clients::~Clients() {
  for (Client& client : clients_) client.thread.request_stop();
}

void Clients::admit(ServiceSocket& socket) {
  for (size_t taken = 0; taken < kMostClients; ++taken) {
    Descriptor connection = socket.accept_connection();
    if (!connection) break;
    const ucred peer = peer_of(connection.get());
    const Owner owner{peer.uid, static_cast<uint32_t>(peer.pid)};
    if (clients_.size() >= kMostClients || std::ranges::count_if(clients_, [&](const Client& one) {
                                             return one.owner.user == owner.user;
                                           }) >= kMostOfOneUser) {
      refuse(owner, "there are too many; run a second coldtrace serve, on another socket");
      continue;
    }
    Client& client = clients_.emplace_back();
    client.connection = std::move(connection);
    client.owner = owner;
    client.came_at = monotonic_now();
  }
  for (Client& client : clients_) {
    if (!client.thread.joinable()) greet(client);
  }
  clients_.remove_if([](const Client& client) { return client.has_left.load(); });
}

void Clients::greet(Client& client) {
  try {
    std::optional<AgentLink> link = receive_agent(client.connection.get());
    if (!link && monotonic_now() < client.came_at + kGreetingPatience) return;
    if (!link) throw std::runtime_error("it did not greet as an agent");
    if (!is_own_pidfd(*link, client.owner)) {
      link->pidfd = {};
      link->is_visible = false;
    }
    client.thread =
        std::jthread([this, &client, link = std::move(*link)](const std::stop_token& stop) mutable {
          watch(std::move(link), client, stop);
          client.has_left = true;
        });
  } catch (const std::runtime_error& error) {
    refuse(client.owner, error.what());
    client.has_left = true;
  }
}

void Clients::watch(AgentLink link, const Client& client, const std::stop_token& stop) {
  const bool death_may_go_unseen = !link.pidfd;
  const std::string program = program_name(read_info(*link.region));
  board_.add(program, {.processes = 1});
  try {
    Symbolizer symbolizer;
    TracedProcess process(std::move(link), symbolizer, ReadUntil::Death);
    LiveAnalysis analysis(board_, store_, hangs_, keep_, names_, program, client.owner);
    for (Nanos renewed_at = monotonic_now(); !process.done();) {
      std::this_thread::sleep_for((analysis.is_idle(monotonic_now()) ? 4 : 1) * kPollInterval);
      if (stop.stop_requested() || (death_may_go_unseen && has_hung_up(client.connection.get())))
        process.let_go();
      if (monotonic_now() > renewed_at + kLongestStretch && !analysis.may_hang(monotonic_now())) {
        process.renew();
        renewed_at = monotonic_now();
      }
      if (std::optional<Batch> batch = process.poll()) analysis.consume(std::move(*batch));
      analysis.tick(monotonic_now());
      process.note_judged(analysis.events_judged());
    }
    analysis.finish();
    // One that has overwritten its memory would only come straight back.
    while (process.is_corrupt_and_alive() && !stop.stop_requested())
      std::this_thread::sleep_for(20 * kPollInterval);
  } catch (const std::exception& error) {
    board_.log("stopped watching " + program + " (" + error.what() +
               "); raise this service's limits on memory and tasks");
  }
  board_.add(program, {.processes = -1});
}

void Clients::refuse(const Owner& owner, const std::string& why) {
  board_.update([](Metrics& metrics) { ++metrics.refused; });
  if (monotonic_now() < quiet_until_) return;  // A refused agent tries again and again.
  quiet_until_ = monotonic_now() + 60 * kSecond;
  board_.log("pid " + std::to_string(owner.pid) + " of user " + std::to_string(owner.user) +
             " is not watched: " + why);
}

}  // namespace coldtrace
