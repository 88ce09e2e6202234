// A small client of `stowage serve`. It makes up two nodes, and places three pods on them.
//
// usage: client HOST:PORT
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	stowagev1 "stowage.io/stowage/v1"
)

// codec is only for Debian 12's gRPC, whose own is too old for the generated messages. A current gRPC needs none.
type codec struct{}

func (codec) Name() string                    { return "proto" }
func (codec) Marshal(m any) ([]byte, error)   { return proto.Marshal(m.(proto.Message)) }
func (codec) Unmarshal(b []byte, m any) error { return proto.Unmarshal(b, m.(proto.Message)) }

// ask sends one request, and returns all of its replies.
func ask(stream stowagev1.Stowage_ExchangeClient, request *stowagev1.Request) ([]*stowagev1.Reply, error) {
	if err := stream.Send(request); err != nil {
		return nil, err
	}
	var replies []*stowagev1.Reply
	for more := true; more; {
		reply, err := stream.Recv()
		if err != nil {
			return nil, err
		}
		if failure := reply.GetError(); failure != nil {
			return nil, errors.New(failure.Message)
		}
		for _, warning := range reply.Warnings {
			log.Println("warning:", warning.Message, warning.Subjects)
		}
		replies, more = append(replies, reply), reply.More
	}
	return replies, nil
}

// node is a change that adds a node. With client-go, send what json.Marshal gives for an object that has its kind set.
func node(name string) *stowagev1.Change {
	const object = `{"kind": "Node", "metadata": {"name": %q}, "status": {"allocatable": {"cpu": "4", "pods": "110"}}}`
	return &stowagev1.Change{Change: &stowagev1.Change_KubernetesJson{KubernetesJson: fmt.Sprintf(object, name)}}
}

// replicas is a number of like pods. It shows the other way to give an object, which is as a message.
func replicas(name string, count uint32, cpu string) *stowagev1.Pods {
	resources := &stowagev1.Resources{Requests: map[string]string{"cpu": cpu}}
	pod := &stowagev1.Pod{
		Metadata: &stowagev1.Metadata{Name: name},
		Spec:     &stowagev1.PodSpec{Containers: []*stowagev1.Container{{Resources: resources}}},
	}
	return &stowagev1.Pods{Pattern: &stowagev1.Pods_Pod{Pod: pod}, Count: &count}
}

func run(address string) error {
	connection, err := grpc.Dial(address, grpc.WithInsecure())
	if err != nil {
		return err
	}
	defer connection.Close()
	stream, err := stowagev1.NewStowageClient(connection).Exchange(context.Background(), grpc.ForceCodec(codec{}))
	if err != nil {
		return err
	}

	update := &stowagev1.Update{Changes: []*stowagev1.Change{node("node-0"), node("node-1")}}
	if _, err := ask(stream, &stowagev1.Request{Body: &stowagev1.Request_Update{Update: update}}); err != nil {
		return err
	}

	place := &stowagev1.Place{Pods: []*stowagev1.Pods{replicas("web", 3, "3")}}
	replies, err := ask(stream, &stowagev1.Request{Body: &stowagev1.Request_Place{Place: place}})
	if err != nil {
		return err
	}
	for _, reply := range replies {
		chunk := reply.GetDecisions()
		for _, decision := range chunk.Decisions {
			outcome := decision.GetNode()
			if outcome == "" {
				outcome = chunk.Reasons[decision.GetReason()].Text
			}
			fmt.Printf("%s: %s\n", decision.Pod, outcome)
		}
	}
	return nil
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: client HOST:PORT")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
