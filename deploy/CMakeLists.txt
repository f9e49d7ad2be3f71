install(FILES systemd/gpurun-gateway.service DESTINATION share/systemd/user)
install(FILES systemd/gpurun-group.service DESTINATION lib/systemd/system)
install(FILES ../README.md ../CHANGELOG.md DESTINATION share/doc/gpurun)
install(DIRECTORY ../docs DESTINATION share/doc/gpurun)
