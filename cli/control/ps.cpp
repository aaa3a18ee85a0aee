#include "base/diagnostics.hpp"
#include "cli/commands.hpp"
#include "cli/control/actions.hpp"
#include "cli/control/views.hpp"
#include "cli/table.hpp"
#include "docker/adoption.hpp"
#include "docker/engine/address.hpp"

namespace weir {
namespace {

class SandboxTable {
 public:
  explicit SandboxTable(bool has_users) : has_users_(has_users) {
    rows_.push_back({"NAME", "ID", "IMAGE", "ADDRESS", "UP", "RULES", "REFUSED", "STATE"});
    if (has_users) rows_.back().emplace_back("USER");
  }

  void add(const SandboxStatus& sandbox, const char* condition) {
    rows_.push_back({sandbox.name, sandbox.id.substr(0, 12), sandbox.image, sandbox.address,
                     span_in_words(sandbox.seconds), std::to_string(sandbox.rules),
                     std::to_string(sandbox.refused),
                     sandbox.is_quarantined ? "QUARANTINED" : condition});
    if (has_users_) rows_.back().push_back(sandbox.user.empty() ? "-" : sandbox.user);
    for (std::string& cell : rows_.back()) cell = printable(cell);
  }
  void add(const ControlReply& listed) {
    for (const SandboxStatus& sandbox : listed.sandboxes) {
      add(sandbox, "sealed");
      if (!sandbox.questions.empty())
        inform(sandbox.name + " has questions for a person; see weir pending");
    }
    for (const SandboxStatus& sandbox : listed.without_lease) {
      add(sandbox, "NO-NETWORK");
      if (!sandbox.is_quarantined) warn(sandbox.name + " has no network: " + sandbox.complaint);
    }
  }
  void print() const { print_table(rows_); }

 private:
  bool has_users_;
  std::vector<std::vector<std::string>> rows_;
};

void list_own(SandboxTable& table, const StateFlag& state) {
  Gateways gateways(state.folder());
  const auto reply = survey(gateways);
  if (!reply) inform("the gateway is not running");
  ControlReply listed = reply.value_or(ControlReply());
  table.add(listed);
  if (!gateways.installation()) return;
  listed.sandboxes.insert(listed.sandboxes.end(), listed.without_lease.begin(),
                          listed.without_lease.end());
  for (const SandboxStatus& sandbox :
       unisolated_containers(*gateways.installation(), listed.sandboxes)) {
    table.add(sandbox, "UNSEALED");
    warn(sandbox.name + " has lost its isolation; run weir attach on it again");
  }
}

// One that cannot be asked is named, and does not hide the others.
bool list_all(SandboxTable& table) {
  bool is_whole = true;
  const auto attempt = [&](const std::string& what, const std::function<void()>& work) {
    try {
      work();
    } catch (const std::exception& error) {
      warn(what + " is left out: " + error.what());
      is_whole = false;
    }
  };
  const auto add = [&](const std::optional<ControlReply>& reply) {
    if (!reply) throw std::runtime_error("it does not answer");
    table.add(*reply);
  };
  for (const AskGateway& ask : all_host_gateways())
    attempt("a gateway of weir wrap", [&] { add(ask({})); });
  for (const std::string& socket : all_engine_sockets()) {
    attempt("the engine at " + socket, [&] {
      const Engine engine(socket);
      for (const std::string& name : running_gateways(engine))
        attempt(name, [&] { add(GatewayControl(engine, name).ask({})); });
    });
  }
  return is_whole;
}

}  // namespace

int ps_command(CommandLine& line) {
  bool all = false;
  line.flag("-a,--all", all, "Those of every state folder and, for root, of every user");
  const StateFlag state(line);
  line.parse();
  SandboxTable table(all);
  bool is_whole = true;
  if (all) {
    is_whole = list_all(table);
  } else {
    list_own(table, state);
  }
  table.print();
  return is_whole ? 0 : 1;
}

}  // namespace weir
