#pragma once

#include "docker/engine/container.hpp"
#include "docker/installation.hpp"

namespace weir {

// For a gateway that root starts. Unlike "nobody", nothing else on a host runs as this.
inline constexpr Account kAccountForRoot{65532, 65532};

// Where a gateway writes its log. That is the state folder if the engine can see it. If not, it is
// a volume, from which a background process copies each record into the state folder.
struct LogPlace {
  std::string source;  // for a mount
  Account account;     // who can write there
};

// Ready for a gateway to start.
LogPlace prepare_log_place(const Installation& installation, const std::string& image);
// The same for the one that the machine's settings ask for. Throws InputError.
void prepare_second_log(const Installation& installation, const std::string& image,
                        const LogPlace& first, const std::filesystem::path& folder);
// Starts the copying, if there is a volume and nothing copies yet.
void keep_log_copied(const Installation& installation);
// Copies the last records of a gateway that has stopped, and removes the volume, if there is one.
void close_log_place(const Installation& installation);

// Its container takes a line, the last record that we have, and gives those that follow it.
struct LogFeed {
  LogFeed(const Installation& installation, bool follows);

  Container container;
  Attachment records;
};

}  // namespace weir
