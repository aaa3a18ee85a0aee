#pragma once

#include <string>

#include "docker/engine/attachment.hpp"
#include "docker/engine/tar.hpp"

namespace weir {

// A container that is removed, running or not, when this goes out of scope.
class Container {
 public:
  // With no name, the engine makes one up.
  Container(const Engine& engine, const std::string& name, const Json& config,
            const std::string& platform = {});
  Container(const Container&) = delete;
  Container& operator=(const Container&) = delete;
  ~Container();

  const std::string& id() const { return id_; }
  std::string path() const { return "/containers/" + id_; }
  // Delivers files, before it starts or after.
  void unpack(Tar files, const std::string& folder) const;
  // Leaves it in place.
  void keep() { kept_ = true; }

 private:
  const Engine& engine_;
  std::string id_;
  bool kept_ = false;
};

// `container` is a name or an ID. Attach before starting, or the first output is lost.
Attachment attach(const Engine& engine, const std::string& container, bool input, bool terminal);

// Runs one more program in a running container.
Attachment execute(const Engine& engine, const std::string& container, const Account& user,
                   const std::vector<std::string>& command);

void unpack_into(const Engine& engine, const std::string& container, Tar files,
                 const std::string& folder);

// Whether a container, as the engine lists it, is on the network of the one with this ID.
bool has_joined(const Engine& engine, const Json& listed, const std::string& id);

// Returns once it is gone, also if the engine was already removing it.
void remove_container(const Engine& engine, const std::string& container);

}  // namespace weir
