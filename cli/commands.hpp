#pragma once

#include "cli/command_line.hpp"

namespace weir {

// Each returns the exit status, and throws InputError for bad usage or a bad policy.
int run_command(CommandLine& line);
int wrap_command(CommandLine& line);
int exec_command(CommandLine& line);
int agent_command(CommandLine& line);
int agent_show_command(CommandLine& line);
int agent_build_command(CommandLine& line);
int agent_login_command(CommandLine& line);
int agent_logout_command(CommandLine& line);
int up_command(CommandLine& line);
int down_command(CommandLine& line);
int ps_command(CommandLine& line);
int attach_command(CommandLine& line);
int hold_command(CommandLine& line);
int detach_command(CommandLine& line);
int doctor_command(CommandLine& line);
int serve_command(CommandLine& line);
int ca_command(CommandLine& line);
int env_command(CommandLine& line);
int confine_command(CommandLine& line);
int sidecar_command(CommandLine& line);
int ledger_accept_command(CommandLine& line);
int check_command(CommandLine& line);
int lint_command(CommandLine& line);
int suggest_command(CommandLine& line);
int packages_command(CommandLine& line);
int advisories_update_command(CommandLine& line);
int import_command(CommandLine& line);
int allow_command(CommandLine& line);
int revoke_command(CommandLine& line);
int reload_command(CommandLine& line);
int rules_command(CommandLine& line);
int pending_command(CommandLine& line);
int approve_command(CommandLine& line);
int reject_command(CommandLine& line);
int quarantine_command(CommandLine& line);
int release_command(CommandLine& line);
int console_command(CommandLine& line);
int logs_command(CommandLine& line);
int verify_command(CommandLine& line);
int public_key_command(CommandLine& line);
int checkpoint_command(CommandLine& line);
int report_command(CommandLine& line);

// What the launcher runs inside its own containers, or in the background.
int gateway_command(CommandLine& line);
int holder_command(CommandLine& line);
int control_command(CommandLine& line);
int relay_command(CommandLine& line);
int init_command(CommandLine& line);
int links_command(CommandLine& line);
int owner_command(CommandLine& line);
int feed_log_command(CommandLine& line);
int copy_log_command(CommandLine& line);
int unseal_command(CommandLine& line);
int probe_command(CommandLine& line);
int listen_command(CommandLine& line);

}  // namespace weir
