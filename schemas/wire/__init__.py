"""The requests and replies of the public interface, shared by the server and the clients."""
