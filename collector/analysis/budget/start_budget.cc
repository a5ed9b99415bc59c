#include "collector/analysis/budget/start_budget.h"

#include <set>

#include "collector/analysis/policy.h"
#include "collector/events/base_name.h"
#include "collector/frameworks/stack_role.h"

namespace coldtrace {
namespace {

struct NamedClaim : StartClaim {
  std::string item;
};

// The library that a user would know the code by.
std::string owner_of_code(const StartClaim& claim, const Definitions& definitions) {
  if (const std::string binary = definitions.name(claim.name); !binary.empty()) {
    const std::string_view library = library_of(binary);
    return library.empty() ? base_name(binary) : std::string(library);
  }
  const Site* site = definitions.find_site(claim.stack);
  if (site == nullptr || site->via.empty()) return {};
  if (const std::string_view owner = role_of(site).owner(); !owner.empty()) return std::string(owner);
  return site->via.front().find(".so") != std::string::npos ? site->via.front() : "";
}

// Empty for a sample whose stack does not tell.
std::optional<NamedClaim> named(const StartClaim& claim, const Definitions& definitions) {
  NamedClaim result{claim, std::string(claim.label)};
  if (claim.source == StartClaim::Source::AgentSample) {
    const StartRole role = start_role_of(definitions.find_site(claim.stack));
    result.part = part_of(role.activity);
    result.item = role.name;
    // These stacks lack the functions, by which most work for a cache is known.
    if (role.is_uncached) result.cache = CacheUse::Miss;
    if (result.part == StartPart::Host) return std::nullopt;
  } else if (result.item.empty()) {
    result.item =
        claim.part == StartPart::CodeLoad ? owner_of_code(claim, definitions) : definitions.name(claim.name);
  }
  if (result.part == StartPart::Compile && cache_of_compiler(result.item) == nullptr)
    result.cache = CacheUse::Unknown;
  return result;
}

class StartSweep {
 public:
  explicit StartSweep(const std::vector<NamedClaim>& claims) : claims_(claims) {}

  // Calls `visit` for each piece of the interval, with the claim that has it, or null.
  void run(Interval whole, auto visit) {
    std::vector<std::pair<Nanos, size_t>> edges;
    for (size_t index = 0; index < claims_.size(); ++index) {
      edges.emplace_back(std::max(claims_[index].interval.start, whole.start), index);
      edges.emplace_back(std::min(claims_[index].interval.end, whole.end), index);
    }
    std::ranges::sort(edges);
    Nanos from = whole.start;
    for (const auto& [time, index] : edges) {
      if (time > from) visit(Interval{std::exchange(from, time), time}, best());
      std::set<Entry>& open = open_[static_cast<size_t>(claims_[index].source)];
      if (const Entry entry{claims_[index].interval.length(), index}; open.erase(entry) == 0)
        open.insert(entry);
    }
    if (from < whole.end) visit(Interval{from, whole.end}, nullptr);
  }

  // Of several from one source, the shortest lies inside the others, and says most.
  const NamedClaim* open(StartClaim::Source source) const {
    const std::set<Entry>& all = open_[static_cast<size_t>(source)];
    return all.empty() ? nullptr : &claims_[all.begin()->second];
  }

 private:
  using Entry = std::pair<Nanos, size_t>;

  const NamedClaim* best() const {
    using enum StartClaim::Source;
    for (size_t source = 0; source < static_cast<size_t>(Jit); ++source) {
      const NamedClaim* claim = open(static_cast<StartClaim::Source>(source));
      if (claim == nullptr) continue;
      const bool is_from_samples =
          claim->source == AgentSample || (claim->source == InitStall && claim->part == StartPart::Imports);
      if (!is_from_samples || open(Watched) == nullptr) return claim;
    }
    return nullptr;
  }

  const std::vector<NamedClaim>& claims_;
  std::array<std::set<Entry>, StartClaim::kSources> open_;
};

class StartTotals {
 public:
  explicit StartTotals(Interval whole) : whole_(whole) {}

  void add(StartPart which, Interval piece) {
    if (piece.length() <= 0) return;
    Startup::Part& part = startup_.parts[static_cast<size_t>(which)];
    part.time += piece.length();
    part.when.resize(Startup::kBins);
    spread_over_bins(piece, whole_, part.when.size(),
                     [&](size_t bin, Nanos time) { part.when[bin] += static_cast<float>(time); });
  }

  void add(const NamedClaim& claim, const NamedClaim* jit, Interval piece) {
    const Nanos time = piece.length();
    add(claim.part, piece);
    const bool is_jit = jit != nullptr && claim.part == StartPart::CodeLoad;
    const CacheUse cache = is_jit ? jit->cache : claim.cache;
    if (claim.item.empty() && !is_jit) return;
    Startup::Item& item = items_[{claim.part, claim.item, is_jit}];
    item.time += time;
    item.uncached += cache == CacheUse::Miss ? time : 0;
    item.cache = std::max(item.cache, cache);
  }

  void add_bytes(StartPart part, uint64_t bytes) { startup_.parts[static_cast<size_t>(part)].bytes += bytes; }

  Startup finish() {
    for (auto& [key, item] : items_) {
      StartPart part{};
      std::tie(part, item.name, item.is_jit) = key;
      startup_.parts[static_cast<size_t>(part)].items.push_back(std::move(item));
    }
    for (Startup::Part& part : startup_.parts)
      std::ranges::stable_sort(part.items, std::greater(), &Startup::Item::time);
    return std::move(startup_);
  }

 private:
  Interval whole_;
  Startup startup_;
  std::map<std::tuple<StartPart, std::string, bool>, Startup::Item> items_;
};

std::vector<NamedClaim> claims_within(Interval startup,
                                      std::initializer_list<const std::vector<StartClaim>*> lists,
                                      const Definitions& definitions) {
  std::vector<NamedClaim> claims;
  for (const std::vector<StartClaim>* list : lists) {
    for (const StartClaim& claim : *list) {
      std::optional<NamedClaim> one =
          overlap(claim.interval, startup) > 0 ? named(claim, definitions) : std::nullopt;
      if (one) claims.push_back(std::move(*one));
    }
  }
  return claims;
}

}  // namespace

Startup start_budget(const StartLog& log, const std::vector<StartClaim>& of_stalls, Interval startup,
                     const ProcessSummary& process, const Definitions& definitions) {
  using enum StartClaim::Source;
  std::vector<NamedClaim> claims =
      claims_within(startup, {&log.rare().kept, &log.routine().kept, &of_stalls}, definitions);
  const bool was_watched = !process.info.fact("start-watched").empty();
  const Nanos linking =
      std::clamp<Nanos>(std::atoll(process.info.fact("linking-ns").c_str()), 0, startup.length());
  if (was_watched && linking > 0 && process.info.fact("script").empty() &&
      startup.start == process.info.exec_at)
    claims.push_back(
        {{{startup.start, startup.start + linking}, WatchedRole, StartPart::Interpreter}, "dynamic linking"});

  // What nothing claims is the program's own work, but only while the evidence is whole.
  const Interval seen{was_watched ? startup.start : process.first_at,
                      std::min(log.rare().full_since, log.routine().full_since)};
  StartTotals totals(startup);
  IntervalSet host_sample;
  StartSweep sweep(claims);
  sweep.run(startup, [&](Interval piece, const NamedClaim* claim) {
    if (claim == nullptr) {
      const Nanos from = std::clamp(seen.start, piece.start, piece.end);
      const Nanos to = std::clamp(seen.end, from, piece.end);
      totals.add(StartPart::Unknown, {piece.start, from});
      totals.add(StartPart::Host, {from, to});
      totals.add(StartPart::Unknown, {to, piece.end});
      return;
    }
    totals.add(*claim, sweep.open(Jit), piece);
    if (claim->part == StartPart::Read) host_sample.add({piece});
  });
  for (const NamedClaim& claim : claims) {
    if (claim.source != FileRead || host_sample.covered(claim.interval) > 0)
      totals.add_bytes(claim.part, claim.bytes);
  }
  Startup budget = totals.finish();
  budget.began_at = startup.start;
  budget.before_first_call = std::clamp<Nanos>(process.first_at - startup.start, 0, startup.length());
  budget.was_watched = was_watched;
  return budget;
}

}  // namespace coldtrace
